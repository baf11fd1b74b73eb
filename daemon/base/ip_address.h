/* IP addresses and networks of both families, as they appear in headers and settings. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

/* IPv4 is held in its IPv6-mapped form, so that one comparison serves both. */
struct network {
    struct in6_addr address;
    unsigned prefix_bits;
};

/* Takes "192.0.2.1" and "2001:db8::1", also with brackets or a port. */
bool address_parse(const char *text, struct in6_addr *address);
bool address_is_loopback(const struct in6_addr *address);
/* Writes an IPv4 address, or the /64 network of an IPv6 address. */
void address_format_client(const struct in6_addr *address, char *text, size_t capacity);

/* Takes an address, or a network such as "10.0.0.0/8". */
bool network_parse(const char *text, struct network *network);
bool network_contains(const struct network *network, const struct in6_addr *address);
