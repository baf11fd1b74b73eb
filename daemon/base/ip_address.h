/* IP addresses and networks as they appear in headers and settings. An IPv4-mapped IPv6 address is
 * the same as its IPv4 address. Any thread. */
#pragma once

#include <gio/gio.h>
#include <stdbool.h>

/* Takes "192.0.2.1" and "2001:db8::1", also with brackets or a port. The caller owns the result,
 * which is NULL for any other text. */
GInetAddress *ip_address_parse(const char *text);
/* An IPv4 address, or the /64 network of an IPv6 address. The caller g_frees. */
char *ip_address_client_name(GInetAddress *address);

/* Takes an address, or a network such as "10.0.0.0/8", whose host bits may be set. The caller owns
 * the result, which is NULL for any other text, and matches it with ip_network_contains only. */
GInetAddressMask *ip_network_parse(const char *text);
bool ip_network_contains(GInetAddressMask *network, GInetAddress *address);
