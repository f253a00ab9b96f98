#include "wire/url.h"

#include "support/text.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <event2/http.h>
#include <netinet/in.h>
#include <openssl/evp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { URL_CAP = 8192, LOOPBACK_NETWORK = 127 };

static bool reject(const char *text, const char *cause, struct error *err)
{
    /* A broken URL cannot be trusted to show where its secrets are, so all that may be one goes. */
    const char *at = strrchr(text, '@');
    const char *rest = at ? at : text;
    size_t len = strcspn(rest, "?#");
    char *shown = text_printable(rest, len < 200 ? len : 200);
    error_format(err, "\"%s%s%s\" is not a base URL: %s", at ? "..." : "", shown,
                 len > 200 || rest[len] ? "..." : "", cause);
    free(shown);
    return false;
}

struct span {
    const char *start, *end;
};

/* What follows the scheme. A part that is not there is empty, or for the port 0. */
struct parts {
    struct span userinfo, host, path;
    bool bracketed;
    long port;
};

static char *copy(struct span span)
{
    return xmemdup(span.start, (size_t)(span.end - span.start));
}

/* Goes past letters, digits and these marks. */
static const char *skip_word(const char *at, const char *marks)
{
    while (*at && (isalnum((unsigned char)*at) || strchr(marks, *at)))
        at++;
    return at;
}

static bool split(const char *at, struct parts *parts)
{
    *parts = (struct parts){ .userinfo = { at, at } };
    const char *end = skip_word(at, "-_.!~*'()%;:&=+$,");
    if (*end == '@') {
        parts->userinfo.end = end;
        at = end + 1;
    }

    parts->bracketed = *at == '[';
    if (parts->bracketed) {
        at++;
        end = at + strspn(at, "0123456789abcdefABCDEF:.");
        end = *end == '%' ? skip_word(end, "%.-_~") : end;
        if (*end != ']')
            return false;
    } else {
        end = skip_word(at, ".-_");
    }
    parts->host = (struct span){ at, end };
    at = end + parts->bracketed;

    if (*at == ':') {
        parts->port = isdigit((unsigned char)*++at) ? strtol(at, NULL, 10) : 0;
        if (parts->port < 1 || parts->port > UINT16_MAX)
            return false;
        at += strspn(at, "0123456789");
    }
    parts->path = (struct span){ at, at + strcspn(at, "?#") };
    for (const char *byte = at; *byte; byte++)
        if ((unsigned char)*byte <= ' ' || *byte == '\x7f')
            return false;
    return parts->host.end > parts->host.start && (!*at || strchr("/?#", *at));
}

/* Takes userinfo. */
static char *basic_authorization(char *userinfo)
{
    char *pair = xformat("%s%s", userinfo, strchr(userinfo, ':') ? "" : ":");
    size_t len = 0;
    char *plain = allocated(evhttp_uridecode(pair, 0, &len));
    char *encoded = xmalloc(EVP_ENCODE_LENGTH(len));
    EVP_EncodeBlock((unsigned char *)encoded, (const unsigned char *)plain, (int)len);
    char *value = xformat("Basic %s", encoded);
    free(encoded);
    free(plain);
    free(pair);
    free(userinfo);
    return value;
}

static void fill(struct url *url, const struct parts *parts)
{
    int usual_port = url->secure ? 443 : 80;
    url->port = parts->port ? (int)parts->port : usual_port;
    url->host = copy(parts->host);
    for (char *letter = url->host; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);

    struct buffer authority = { 0 };
    buffer_printf(&authority, strchr(url->host, ':') ? "[%s]" : "%s", url->host);
    if (url->port != usual_port)
        buffer_printf(&authority, ":%d", url->port);
    url->authority = buffer_take(&authority);

    url->prefix = copy(parts->path);
    for (size_t len = strlen(url->prefix); len && url->prefix[len - 1] == '/';)
        url->prefix[--len] = '\0';
    url->text = xformat("%s://%s%s", url->secure ? "https" : "http", url->authority, url->prefix);
    if (parts->userinfo.end > parts->userinfo.start)
        url->authorization = basic_authorization(copy(parts->userinfo));
}

bool url_parse(const char *text, struct url *url, struct error *err)
{
    *url = (struct url){ .secure = strncasecmp(text, "https://", strlen("https://")) == 0 };
    if (!url->secure && strncasecmp(text, "http://", strlen("http://")) != 0)
        return reject(text, "it must start with http:// or https://", err);
    struct parts parts;
    if (strlen(text) > URL_CAP || !split(strstr(text, "//") + 2, &parts))
        return reject(text, "expected http(s)://host[:port][/prefix]", err);
    if (parts.bracketed &&
        !memchr(parts.host.start, ':', (size_t)(parts.host.end - parts.host.start)))
        return reject(text, "brackets are for an IPv6 address", err);
    if (parts.path.end[strspn(parts.path.end, "?#")])
        return reject(text, "it cannot have a query or a fragment", err);
    fill(url, &parts);
    return true;
}

bool url_parse_target(const char *target, struct url *url, const char **rest, struct error *err)
{
    const char *mark = strstr(target, "://"), *host = mark ? mark + strlen("://") : target;
    *rest = host + strcspn(host, "/?#");
    char *base = xmemdup(target, (size_t)(*rest - target));
    bool ok = url_parse(base, url, err);
    free(base);
    return ok;
}

bool url_parse_authority(const char *authority, bool secure, struct url *url, struct error *err)
{
    *url = (struct url){ 0 };
    if (strpbrk(authority, "/@"))
        return reject(authority, "expected host[:port]", err);
    char *text = xformat("%s://%s", secure ? "https" : "http", authority);
    bool ok = url_parse(text, url, err);
    free(text);
    return ok;
}

char *url_address_new(const struct url *url)
{
    return xformat(strchr(url->host, ':') ? "[%s]:%d" : "%s:%d", url->host, url->port);
}

bool url_of_host(const char *host, int port, bool secure, struct url *url)
{
    struct error ignored;
    char *address = url_address_new(&(struct url){ .host = (char *)host, .port = port });
    bool ok = url_parse_authority(address, secure, url, &ignored);
    free(address);
    return ok;
}

void url_copy(struct url *copy, const struct url *url)
{
    *copy = *url;
    copy->host = xstrdup(url->host);
    copy->authority = xstrdup(url->authority);
    copy->prefix = xstrdup(url->prefix);
    copy->text = xstrdup(url->text);
    copy->authorization = url->authorization ? xstrdup(url->authorization) : NULL;
}

bool url_is_loopback(const struct url *url)
{
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, url->host, &v4) == 1)
        return ntohl(v4.s_addr) >> 24 == LOOPBACK_NETWORK;
    if (inet_pton(AF_INET6, url->host, &v6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&v6) ||
               (IN6_IS_ADDR_V4MAPPED(&v6) && v6.s6_addr[12] == LOOPBACK_NETWORK);
    return text_equal(url->host, "localhost");
}

void url_release(struct url *url)
{
    free(url->host);
    free(url->authority);
    free(url->prefix);
    free(url->text);
    free(url->authorization);
    *url = (struct url){ 0 };
}
