#include "base/ip_address.h"

#include <string.h>

enum {
    IPV4_BITS = 32,
    IPV6_BITS = 128,
    IPV6_BYTES = IPV6_BITS / 8,
    CLIENT_PREFIX_BITS = 64,
};

static const guint8 mapped_prefix[12] = {[10] = 0xff, [11] = 0xff};

/* In IPv6 form, so that one mask serves both families, and with the host bits cleared, since GLib
 * refuses a mask that has any. */
static GInetAddress *prefix_of(GInetAddress *address, unsigned bits)
{
    guint8 bytes[IPV6_BYTES];
    size_t size = g_inet_address_get_native_size(address);
    memcpy(bytes, mapped_prefix, sizeof mapped_prefix);
    memcpy(bytes + IPV6_BYTES - size, g_inet_address_to_bytes(address), size);
    for (unsigned bit = bits; bit < IPV6_BITS; bit++)
        bytes[bit / 8] &= (guint8) ~(0x80 >> bit % 8);
    return g_inet_address_new_from_bytes(bytes, G_SOCKET_FAMILY_IPV6);
}

GInetAddress *ip_address_parse(const char *text)
{
    g_autofree char *url = g_strconcat("http://", text, NULL);
    g_autofree char *host = NULL;
    g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL);
    g_autoptr(GInetAddress) address = g_inet_address_new_from_string(host ? host : text);
    if (!address || g_inet_address_get_family(address) == G_SOCKET_FAMILY_IPV4)
        return g_steal_pointer(&address);
    const guint8 *bytes = g_inet_address_to_bytes(address);
    if (memcmp(bytes, mapped_prefix, sizeof mapped_prefix) != 0)
        return g_steal_pointer(&address);
    return g_inet_address_new_from_bytes(bytes + sizeof mapped_prefix, G_SOCKET_FAMILY_IPV4);
}

char *ip_address_client_name(GInetAddress *address)
{
    if (g_inet_address_get_family(address) == G_SOCKET_FAMILY_IPV4)
        return g_inet_address_to_string(address);
    g_autoptr(GInetAddress) prefix = prefix_of(address, CLIENT_PREFIX_BITS);
    g_autofree char *text = g_inet_address_to_string(prefix);
    return g_strdup_printf("%s/%d", text, CLIENT_PREFIX_BITS);
}

GInetAddressMask *ip_network_parse(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    g_autoptr(GInetAddress) address = parts[0] ? g_inet_address_new_from_string(parts[0]) : NULL;
    if (!address || strchr(text, '%'))
        return NULL;
    guint64 width = strchr(parts[0], ':') ? IPV6_BITS : IPV4_BITS;
    guint64 length = width;
    if (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, width, &length, NULL))
        return NULL;
    unsigned bits = (unsigned)(IPV6_BITS - width + length);
    g_autoptr(GInetAddress) prefix = prefix_of(address, bits);
    return g_inet_address_mask_new(prefix, bits, NULL);
}

bool ip_network_contains(GInetAddressMask *network, GInetAddress *address)
{
    g_autoptr(GInetAddress) mapped = prefix_of(address, IPV6_BITS);
    return g_inet_address_mask_matches(network, mapped);
}
