#include "proxy/client_env.h"

#include "proxy/trust.h"
#include "support/text.h"
#include "wire/outer_proxy.h"

#include <stdlib.h>
#include <string.h>

struct setter {
    variable_setter *set;
    void *context;
};

static void set_both(struct setter to, const char *lower, const char *upper, const char *value)
{
    to.set(to.context, lower, value);
    to.set(to.context, upper, value);
}

static void set_buffer(struct setter to, const char *name, struct buffer *value)
{
    to.set(to.context, name, buffer_text(value));
    buffer_release(value);
}

static void set_file(struct setter to, const char *name, const char *folder, const char *file)
{
    struct buffer path = { 0 };
    buffer_printf(&path, "%s/%s", folder, file);
    set_buffer(to, name, &path);
}

static void set_node_options(struct setter to, const struct network *network,
                             const char *other_hosts)
{
    struct buffer options = { 0 }, hosts = { 0 };
    const char *own = getenv("NODE_OPTIONS");
    buffer_add_text(&options, "--require \"");
    for (const char *letter = network->folder.path; *letter; letter++)
        buffer_printf(&options, "%s%c", strchr("\"\\", *letter) ? "\\" : "", *letter);
    buffer_printf(&options, "/" NODE_PRELOAD "\"%s%s", own ? " " : "", own ? own : "");
    for (size_t i = 0; i < network->host_count; i++)
        buffer_printf(&hosts, "%s%s", i ? "," : "", network->hosts[i].name);
    set_buffer(to, "NODE_OPTIONS", &options);
    set_buffer(to, "RETRYTRAP_HOSTS", &hosts);
    to.set(to.context, "RETRYTRAP_OTHER_HOSTS", network->captures ? NULL : other_hosts);
}

static void add_java_trust(struct buffer *options, const char *folder)
{
    char quote = strchr(folder, '"') ? '\'' : '"';
    buffer_printf(options,
                  "%s-Djavax.net.ssl.trustStore=%c%s/" TRUST_JAVA "%c"
                  " -Djavax.net.ssl.trustStoreType=JKS"
                  " -Djavax.net.ssl.trustStorePassword=" TRUST_JAVA_PASSWORD,
                  options->len ? " " : "", quote, folder, quote);
}

/* Of two values for a property, Java takes the last. */
static void set_java_options(struct setter to, const struct network *network, int port)
{
    struct buffer options = { 0 };
    const char *own = getenv("JAVA_TOOL_OPTIONS"), *address = network_address(network);
    buffer_printf(&options,
                  "%s%s-Dhttp.proxyHost=%s -Dhttp.proxyPort=%d -Dhttps.proxyHost=%s "
                  "-Dhttps.proxyPort=%d -Dhttp.nonProxyHosts=",
                  own ? own : "", own ? " " : "", address, port, address, port);
    if (!own || !strstr(own, "-Djavax.net.ssl.trustStore="))
        add_java_trust(&options, network->folder.path);
    set_buffer(to, "JAVA_TOOL_OPTIONS", &options);
}

void client_env_trust(const struct network *network, variable_setter *set, void *context)
{
    const struct setter to = { set, context };
    if (network->trust != TRUST_BY_NONE)
        set_file(to, "NODE_EXTRA_CA_CERTS", network->folder.path, TRUST_EXTRA);
    for (const char *const *name = bundle_variables; network->trust == TRUST_BY_ALL && *name;
         name++)
        set_file(to, *name, network->folder.path, TRUST_BUNDLE);
}

void client_env_trust_all(const struct network *network, variable_setter *set, void *context)
{
    struct buffer options = { 0 };
    client_env_trust(network, set, context);
    add_java_trust(&options, network->folder.path);
    set_buffer((struct setter){ set, context }, "JAVA_TOOL_OPTIONS", &options);
}

void client_env_use_proxy(const struct network *network, const char *url, int port,
                          const char *other_hosts, variable_setter *set, void *context)
{
    const struct setter to = { set, context };
    const char *address = network_address(network);
    set_both(to, "http_proxy", "HTTP_PROXY", url);
    set_both(to, "https_proxy", "HTTPS_PROXY", url);
    set_both(to, "all_proxy", "ALL_PROXY", NULL);
    /* The user's own list might cover an intercepted host. The proxy applies it instead. */
    set_both(to, "no_proxy", "NO_PROXY", network_host(network, address) ? NULL : address);
    client_env_trust(network, set, context);
    set_node_options(to, network, other_hosts);
    set_java_options(to, network, port);
}

void client_env_bypass_outer_proxy(const struct network *network, variable_setter *set,
                                   void *context)
{
    const char *exempt = outer_proxy_variable("no_proxy");
    if (!outer_proxy_variable("http_proxy") && !outer_proxy_variable("https_proxy") &&
        !outer_proxy_variable("all_proxy"))
        return;
    /* A star means everything only when it stands alone. */
    char *list = text_equal(exempt, "*") ? xstrdup(exempt)
                                         : xformat("%s%s%s", exempt ? exempt : "",
                                                   exempt ? "," : "", network_address(network));
    set_both((struct setter){ set, context }, "no_proxy", "NO_PROXY", list);
    free(list);
}
