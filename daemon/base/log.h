/* One line on stderr for each call, from any thread, with its priority if that is the journal.
 * Never pass the token. */
#pragma once

void log_info(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Why the program is about to exit. */
void log_fatal(const char *format, ...) __attribute__((format(printf, 1, 2)));
