// Command foresail is Foresail's CLI. Installed as kubectl-foresail, it also runs as `kubectl foresail`.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"

	_ "k8s.io/client-go/plugin/pkg/client/auth" // the kubeconfig auth providers that kubectl has
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/textlogger"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/foresail-dev/foresail/internal/cli"
	"github.com/foresail-dev/foresail/internal/cli/terminal"
)

const (
	// memoryLimit makes the collector work harder before the process nears the 1 GiB that the limits on files are set for.
	memoryLimit = 768 << 20
	// gcPercent spends memory under that limit to save time: a replay makes much garbage, and keeps little.
	gcPercent = 400
)

func main() {
	if os.Getenv("GOMEMLIMIT") == "" && os.Getenv("GOGC") == "" {
		debug.SetMemoryLimit(memoryLimit)
		debug.SetGCPercent(gcPercent)
	}
	stdout, stderr := terminal.Writer{Out: os.Stdout}, terminal.Writer{Out: os.Stderr}
	// The client library logs what the API server says.
	klog.SetLogger(textlogger.NewLogger(textlogger.NewConfig(textlogger.Output(stderr))))
	// With no logger set, the client library prints a stack trace during long commands.
	ctrllog.SetLogger(klog.Logger{})
	name := "foresail"
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		name = "kubectl foresail"
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal lets a command clean up; a second one ends it.
	context.AfterFunc(ctx, stop)
	command := cli.NewCommand(name)
	command.SetOut(stdout)
	command.SetErr(stderr)
	if err := command.ExecuteContext(ctx); err != nil {
		fmt.Fprintln(stderr, "error:", err)
		os.Exit(cli.ExitCode(err))
	}
}
