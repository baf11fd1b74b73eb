/* Keeps one receiver and its named emitters in Home Assistant, through MQTT discovery. Loop thread.
 */
#pragma once

#include "features/emitters/inventory.h"
#include "features/mqtt/mqtt.h"

struct home_assistant;

/* Has everything published again when Home Assistant starts. Once for the daemon; the caller
 * unsubscribes. */
struct mqtt_subscription *home_assistant_watch_birth(struct publisher *publisher);

/* Borrows its arguments. The caller owns the result, until home_assistant_close. */
struct home_assistant *home_assistant_open(uv_loop_t *loop, struct publisher *publisher,
                                           const char *receiver, struct inventory *inventory,
                                           bool has_messages);
/* Frees it on the loop's next turn. */
void home_assistant_close(struct home_assistant *home);

void home_assistant_on_notice(struct home_assistant *home, const struct emitter_notice *notice);
/* Follows the setting mqtt_messages. */
void home_assistant_show_messages(struct home_assistant *home, bool has_messages);
