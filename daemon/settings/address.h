/* Settings that name places on the network. Each function returns the text in its one normal form,
 * for the caller to g_free, or NULL if it is no such thing. No name is looked up. */
#pragma once

/* "127.0.0.1:8750", "[::1]:8750", "localhost:0", ":8750". */
char *address_normal_listen(const char *text);
/* A name in lower-case ASCII. A URL or a port is cut down to the name. */
char *address_normal_host(const char *text);
/* As browsers send it: "https://example.org", with a port only if it is not the scheme's own. */
char *address_normal_origin(const char *text);
/* "10.0.0.1", "10.0.0.0/8", "fd00::/8". */
char *address_normal_network(const char *text);
