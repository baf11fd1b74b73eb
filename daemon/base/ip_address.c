#include "base/ip_address.h"

#include <arpa/inet.h>
#include <glib.h>
#include <string.h>

enum {
    IPV4_OFFSET = 12,
    IPV4_BITS = 32,
    IPV6_BITS = 128,
    CLIENT_BYTES = 8,
};

static bool parse_bare(const char *text, struct in6_addr *address)
{
    *address = (struct in6_addr){.s6_addr = {[10] = 0xff, [11] = 0xff}};
    return inet_pton(AF_INET, text, &address->s6_addr[IPV4_OFFSET]) == 1 ||
           inet_pton(AF_INET6, text, address) == 1;
}

bool address_parse(const char *text, struct in6_addr *address)
{
    if (parse_bare(text, address))
        return true;
    g_autofree char *host = NULL;
    g_autofree char *url = g_strconcat("http://", text, NULL);
    return g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL) &&
           parse_bare(host, address);
}

bool address_is_loopback(const struct in6_addr *address)
{
    return IN6_IS_ADDR_LOOPBACK(address) ||
           (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[IPV4_OFFSET] == IN_LOOPBACKNET);
}

void address_format_client(const struct in6_addr *address, char *text, size_t capacity)
{
    if (IN6_IS_ADDR_V4MAPPED(address)) {
        inet_ntop(AF_INET, &address->s6_addr[IPV4_OFFSET], text, (socklen_t)capacity);
        return;
    }
    struct in6_addr network = {0};
    memcpy(network.s6_addr, address->s6_addr, CLIENT_BYTES);
    inet_ntop(AF_INET6, &network, text, (socklen_t)capacity);
    g_strlcat(text, "/64", capacity);
}

bool network_parse(const char *text, struct network *network)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    if (!parts[0] || !address_parse(g_strstrip(parts[0]), &network->address))
        return false;
    guint64 width = strchr(parts[0], ':') ? IPV6_BITS : IPV4_BITS;
    guint64 bits = width;
    if (parts[1] && !g_ascii_string_to_unsigned(g_strstrip(parts[1]), 10, 0, width, &bits, NULL))
        return false;
    network->prefix_bits = (unsigned)(IPV6_BITS - width + bits);
    return true;
}

bool network_contains(const struct network *network, const struct in6_addr *address)
{
    unsigned bytes = network->prefix_bits / 8, bits = network->prefix_bits % 8;
    if (memcmp(network->address.s6_addr, address->s6_addr, bytes) != 0)
        return false;
    return bits == 0 ||
           (network->address.s6_addr[bytes] ^ address->s6_addr[bytes]) >> (8 - bits) == 0;
}
