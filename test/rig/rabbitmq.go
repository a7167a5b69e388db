package rig

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/hack/programs"
)

// RabbitMQ is a real broker with its Prometheus plugin.
type RabbitMQ struct {
	// URL logs in over AMQP. MetricsAddress is the plugin's host and port.
	URL, MetricsAddress string
}

const rabbitMQConfig = `listeners.tcp.1 = %s
prometheus.tcp.ip = 127.0.0.1
prometheus.tcp.port = %d
collect_statistics_interval = %d
log.console = true
log.console.use_colors = off
log.file = false
`

// NewRabbitMQ starts a broker that refreshes its queues' metrics at this interval; a stock one takes 5 s.
func NewRabbitMQ(t testing.TB, statistics time.Duration) *RabbitMQ {
	t.Helper()
	tree, err := programs.RabbitMQ(t.Context())
	Must(t, err)
	erts, home := onlyMatch(t, tree, "usr/lib/erlang/erts-*/bin"), onlyMatch(t, tree, "usr/lib/rabbitmq/lib/rabbitmq_server-*")
	var amqpPort, metricsPort, epmdPort, distributionPort int
	Must(t, freePorts(&amqpPort, &metricsPort, &epmdPort, &distributionPort))
	dir := t.TempDir()
	config, plugins := filepath.Join(dir, "rabbitmq.conf"), filepath.Join(dir, "enabled_plugins")
	Must(t, errors.Join(
		os.WriteFile(config, fmt.Appendf(nil, rabbitMQConfig, loopback(amqpPort), metricsPort, statistics.Milliseconds()), 0o600),
		os.WriteFile(plugins, []byte("[rabbitmq_prometheus].\n"), 0o600)))

	// Left to itself, Erlang would start this port mapper as a daemon, which outlives the test.
	epmd, err := startProcess(filepath.Join(dir, "epmd.log"), nil, filepath.Join(erts, "epmd"), "-address", "127.0.0.1", "-port", strconv.Itoa(epmdPort))
	Must(t, err)
	t.Cleanup(epmd.Kill)
	Must(t, epmd.await(t.Context(), func() error { return listens(epmdPort) }))

	env := []string{
		// These four are what the erl script sets. Debian's copy of it knows only /usr/lib/erlang.
		"ROOTDIR=" + filepath.Join(tree, "usr/lib/erlang"), "BINDIR=" + erts, "EMU=beam", "PROGNAME=erl",
		"HOME=" + dir, "ERL_LIBS=" + filepath.Join(home, "plugins"),
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT=" + strconv.Itoa(epmdPort),
		"ERL_FLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		"RABBITMQ_NODENAME=rabbit@localhost", "RABBITMQ_DIST_PORT=" + strconv.Itoa(distributionPort),
		"RABBITMQ_HOME=" + home, "RABBITMQ_PLUGINS_DIR=" + filepath.Join(home, "plugins"), "RABBITMQ_ENABLED_PLUGINS_FILE=" + plugins,
		"RABBITMQ_CONFIG_FILE=" + config, "RABBITMQ_MNESIA_BASE=" + dir, "RABBITMQ_LOG_BASE=" + dir,
		// Neither file exists, so a broker installed on the system lends this one nothing.
		"RABBITMQ_ADVANCED_CONFIG_FILE=" + filepath.Join(dir, "advanced.config"), "RABBITMQ_CONF_ENV_FILE=" + filepath.Join(dir, "env.conf"),
	}
	broker, err := startProcess(filepath.Join(dir, "rabbitmq.log"), env, filepath.Join(erts, "erlexec"),
		"-noinput", "-boot", "start_sasl", "-s", "rabbit", "boot", "-syslog", "logger", "[]", "-syslog", "syslog_error_logger", "false",
		// One scheduler, and none that spins while it waits for work.
		"+S", "1", "+sbwt", "none", "+sbwtdcpu", "none", "+sbwtdio", "none")
	Must(t, err)
	t.Cleanup(broker.Kill)
	Must(t, broker.await(t.Context(), func() error { return errors.Join(listens(metricsPort), listens(amqpPort)) }))
	return &RabbitMQ{URL: "amqp://guest:guest@" + loopback(amqpPort) + "/", MetricsAddress: loopback(metricsPort)}
}

func onlyMatch(t testing.TB, dir, pattern string) string {
	t.Helper()
	matches, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(matches) != 1 {
		t.Fatalf("%s has %d of %s, want 1", dir, len(matches), pattern)
	}
	return matches[0]
}

func listens(port int) error {
	connection, err := net.DialTimeout("tcp", loopback(port), probeTimeout)
	if err != nil {
		return err
	}
	return connection.Close()
}
