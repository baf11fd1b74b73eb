#include "features/events/event_flow.h"

#include <math.h>

/* The parts of one transmission start within this of each other. */
static const double same_start_s = 0.05;
/* Other captures wait for an event that may yet be captured, while its start is likely to be kept.
 */
static const double max_undecided_s = 10;

/* An event from its first listing until it is handed to the client. */
struct transmission {
    struct event_record record; /* borrows `rules` */
    struct rule_match match;
    char *rules;
    int rules_told;     /* to the client */
    unsigned undecided; /* the kinds of capture that its analysis may yet bring */
    bool is_listed;     /* in the detector's latest progress */
};

static void transmission_free(void *data)
{
    g_autofree struct transmission *transmission = data;
    cJSON_Delete(transmission->match.names);
    cJSON_free(transmission->rules);
}

/* ---- With the mutex held ---- */

static void request_captures(struct event_flow *flow, struct transmission *transmission,
                             unsigned kinds, bool has_ended)
{
    const struct event_flow_client *client = &flow->config.client;
    if (!kinds)
        return;
    /* Mostly that is this event's id. */
    guint before = g_queue_peek_head(&flow->ended) == transmission ? 0 : flow->ended.length;
    uint64_t number = client->next_id ? client->next_id(client->context) + before : 1;
    event_captures_request(flow->config.captures, &transmission->record, &transmission->match,
                           kinds, has_ended, number);
}

/* Returns whether there is something new to announce. */
static bool judge(struct event_flow *flow, struct transmission *transmission, enum rule_pass pass)
{
    struct rule_match *match = &transmission->match;
    unsigned complete = pass == RULES_ANALYSED ? match->kinds : 0;
    bool is_news =
        rule_matcher_apply(flow->rules, &transmission->record, flow->labeller, pass, match);
    cJSON_free(transmission->rules);
    transmission->record.rules = transmission->rules = cJSON_PrintUnformatted(match->names);
    request_captures(flow, transmission, match->kinds & ~complete, pass != RULES_UNDER_WAY);
    transmission->undecided =
        rule_matcher_undecided(flow->rules, &transmission->record, pass) & ~match->kinds;
    return is_news;
}

static void tell_rules(const struct event_flow *flow, struct transmission *transmission)
{
    const struct event_flow_client *client = &flow->config.client;
    for (const cJSON *name =
             cJSON_GetArrayItem(transmission->match.names, transmission->rules_told);
         name && client->on_rule; name = name->next, transmission->rules_told++)
        client->on_rule(client->context, name->valuestring,
                        rule_matcher_announces(flow->rules, name->valuestring),
                        &transmission->record);
}

static void tell_change(const struct event_flow *flow)
{
    if (flow->config.client.on_change)
        flow->config.client.on_change(flow->config.client.context);
}

static void settle_captures(const struct event_flow *flow)
{
    struct capture_outlook outlook = flow->outlook;
    for (const GList *link = flow->ended.head; link; link = link->next) {
        const struct transmission *transmission = link->data;
        capture_outlook_add(&outlook, &transmission->record.event, transmission->undecided);
    }
    event_captures_settle(flow->config.captures, &outlook);
}

static void update(struct transmission *transmission, const struct event *event)
{
    uint64_t key = transmission->record.event.key;
    transmission->record.event = *event;
    transmission->record.event.key = key;
}

/* Takes the transmission. */
static void begin_analysis(struct event_flow *flow, struct transmission *transmission)
{
    judge(flow, transmission, RULES_AT_END);
    g_queue_push_tail(&flow->ended, transmission);
    if (transmission->undecided)
        settle_captures(flow);
    analysis_add(flow->analysis, &transmission->record.event, transmission);
}

static bool is_part_of(const struct event *part, const struct event *whole)
{
    return part->key == whole->key ||
           (fabs(part->time_s - whole->time_s) < same_start_s &&
            fabs(part->frequency_hz - whole->frequency_hz) < whole->bandwidth_hz / 2);
}

/* Takes an ended event's parts off the list, and returns one on which most rules have fired. */
static struct transmission *take_parts(struct event_flow *flow, const struct event *event)
{
    struct transmission *kept = g_new0(struct transmission, 1);
    for (guint i = flow->ongoing->len; i-- > 0;) {
        struct transmission *part = flow->ongoing->pdata[i];
        if (!is_part_of(&part->record.event, event))
            continue;
        g_ptr_array_remove_index(flow->ongoing, i);
        tell_change(flow);
        bool is_better =
            cJSON_GetArraySize(part->match.names) >= cJSON_GetArraySize(kept->match.names);
        struct transmission *other = is_better ? kept : part;
        kept = is_better ? part : kept;
        request_captures(flow, other, other->match.kinds, true);
        transmission_free(other);
    }
    return kept;
}

/* An event that a rule has fired on is kept even if the detector has taken it back. */
static void remove_unlisted(struct event_flow *flow, bool keeps_all)
{
    for (guint i = 0; i < flow->ongoing->len;) {
        struct transmission *transmission = flow->ongoing->pdata[i];
        if (transmission->is_listed) {
            transmission->is_listed = false;
            i++;
            continue;
        }
        g_ptr_array_remove_index(flow->ongoing, i);
        transmission->record.event.is_truncated = true;
        if (keeps_all || transmission->match.names)
            begin_analysis(flow, transmission);
        else
            transmission_free(transmission);
    }
}

static struct transmission *find_ongoing(const struct event_flow *flow, uint64_t key)
{
    for (guint i = 0; i < flow->ongoing->len; i++)
        if (((struct transmission *)flow->ongoing->pdata[i])->record.event.key == key)
            return flow->ongoing->pdata[i];
    return NULL;
}

static void follow(struct event_flow *flow, const struct event *event)
{
    const struct event_flow_client *client = &flow->config.client;
    struct transmission *transmission = find_ongoing(flow, event->key);
    if (!transmission)
        g_ptr_array_add(flow->ongoing, transmission = g_new0(struct transmission, 1));
    transmission->record.event = *event;
    transmission->is_listed = true;
    if (judge(flow, transmission, RULES_UNDER_WAY) && client->on_ongoing)
        client->on_ongoing(client->context, &transmission->record);
    tell_rules(flow, transmission);
    if (event->duration_s < max_undecided_s)
        capture_outlook_add(&flow->outlook, event, transmission->undecided);
}

/* ---- The detector's thread ---- */

static void on_event(void *context, const struct event *event)
{
    struct event_flow *flow = context;
    pthread_mutex_lock(&flow->mutex);
    struct transmission *transmission = take_parts(flow, event);
    update(transmission, event);
    begin_analysis(flow, transmission);
    pthread_mutex_unlock(&flow->mutex);
}

static void on_progress(void *context, const struct event_progress *progress)
{
    struct event_flow *flow = context;
    pthread_mutex_lock(&flow->mutex);
    bool has_changed = progress->count > 0 || flow->ongoing->len > 0;
    flow->outlook = (struct capture_outlook){progress->settled_sample, UINT64_MAX, UINT64_MAX,
                                             progress->examined_sample};
    for (size_t i = 0; i < progress->count; i++)
        follow(flow, &progress->ongoing[i]);
    remove_unlisted(flow, false);
    settle_captures(flow);
    analysis_progress(flow->analysis, progress);
    if (has_changed)
        tell_change(flow);
    pthread_mutex_unlock(&flow->mutex);
}

/* ---- The analysis' threads ---- */

static void on_findings(void *context, uint64_t key, const struct findings *findings)
{
    struct event_flow *flow = context;
    pthread_mutex_lock(&flow->mutex);
    struct transmission *transmission = find_ongoing(flow, key);
    if (transmission) {
        transmission->record.findings = *findings;
        tell_change(flow);
    }
    pthread_mutex_unlock(&flow->mutex);
}

static void on_result(void *context, void *tag, const struct analysis_result *result)
{
    struct event_flow *flow = context;
    struct transmission *transmission = tag;
    struct event_record *record = &transmission->record;
    if (result->findings->modulation)
        record->findings = *result->findings;
    record->messages = result->messages;
    const struct event_labeller *labeller = flow->labeller;
    if (labeller && labeller->label)
        record->emitter = labeller->label(labeller->context, record, result->cut);

    pthread_mutex_lock(&flow->mutex);
    bool was_undecided = transmission->undecided;
    judge(flow, transmission, RULES_ANALYSED);
    g_queue_pop_head(&flow->ended);
    if (was_undecided)
        settle_captures(flow);
    flow->config.client.on_end(flow->config.client.context, record,
                               transmission->match.is_announced);
    tell_rules(flow, transmission);
    pthread_mutex_unlock(&flow->mutex);
    transmission_free(transmission);
}

static void on_watch(void *context, const struct event_watch *watch)
{
    const struct event_labeller *labeller = ((struct event_flow *)context)->labeller;
    if (labeller && labeller->on_watch)
        labeller->on_watch(labeller->context, watch);
}

/* ---- The owner's side ---- */

void event_flow_init(struct event_flow *flow, const struct event_flow_config *config)
{
    flow->config = *config;
    flow->sink = (struct event_sink){on_event, flow, .on_progress = on_progress};
    flow->ongoing = g_ptr_array_new();
    flow->outlook = (struct capture_outlook){0, UINT64_MAX, UINT64_MAX, 0};
    flow->detector = detector_worker_create(config->opencl, config->ring, &flow->sink);
}

bool event_flow_start(struct event_flow *flow, struct error *err)
{
    const struct event_flow_config *config = &flow->config;
    flow->analysis =
        analysis_start(&(struct analysis_config){config->opencl, config->ring, config->decoders,
                                                 on_result, on_watch, on_findings, flow},
                       err);
    return flow->analysis && ring_reader_resume(flow->detector->reader, SIZE_MAX, err);
}

void event_flow_close(struct event_flow *flow)
{
    if (!flow->analysis)
        return;
    detector_worker_stop(flow->detector);
    pthread_mutex_lock(&flow->mutex);
    remove_unlisted(flow, true);
    pthread_mutex_unlock(&flow->mutex);
    analysis_close(flow->analysis);
}

void event_flow_destroy(struct event_flow *flow)
{
    if (!flow->detector)
        return;
    detector_worker_destroy(flow->detector);
    analysis_destroy(flow->analysis);
    rule_matcher_destroy(flow->rules);
    g_ptr_array_unref(flow->ongoing);
}

void event_flow_set_rules(struct event_flow *flow, const cJSON *rules, const char *receiver)
{
    pthread_mutex_lock(&flow->mutex);
    struct rule_matcher *old = flow->rules;
    flow->rules = rule_matcher_create(rules, receiver, old);
    pthread_mutex_unlock(&flow->mutex);
    rule_matcher_destroy(old);
}

void event_flow_judge_remote(struct event_flow *flow, const struct event_record *record)
{
    struct transmission transmission = {.record = *record};
    pthread_mutex_lock(&flow->mutex);
    rule_matcher_apply(flow->rules, record, flow->labeller, RULES_AT_END, &transmission.match);
    rule_matcher_apply(flow->rules, record, flow->labeller, RULES_ANALYSED, &transmission.match);
    tell_rules(flow, &transmission);
    pthread_mutex_unlock(&flow->mutex);
    cJSON_Delete(transmission.match.names);
}

bool event_flow_has_finished(struct event_flow *flow)
{
    return ring_reader_get_status(flow->detector->reader).has_finished &&
           analysis_get_status(flow->analysis).waiting == 0;
}

void event_flow_visit_ongoing(struct event_flow *flow,
                              void (*visit)(void *context, const struct event_record *record),
                              void *context)
{
    pthread_mutex_lock(&flow->mutex);
    for (guint i = 0; i < flow->ongoing->len; i++)
        visit(context, &((struct transmission *)flow->ongoing->pdata[i])->record);
    pthread_mutex_unlock(&flow->mutex);
}
