package programs

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// debianPackages are programs that conda-forge lacks. Each is in the Debian package of its own name.
var debianPackages = []string{"victoria-metrics"}

// rabbitMQPackages are the broker and the parts of Erlang that it loads.
var rabbitMQPackages = []string{
	"rabbitmq-server", "erlang-base", "erlang-asn1", "erlang-crypto", "erlang-eldap", "erlang-inets", "erlang-mnesia", "erlang-os-mon",
	"erlang-parsetools", "erlang-public-key", "erlang-runtime-tools", "erlang-ssl", "erlang-syntax-tools", "erlang-tools", "erlang-xmerl",
}

// RabbitMQ returns a folder that holds Debian's broker and its Erlang, laid out as they would be under /.
func RabbitMQ(ctx context.Context) (string, error) {
	in, err := checkoutInstaller()
	if err != nil {
		return "", err
	}
	tree := filepath.Join(in.dir, "rabbitmq")
	unlock, err := lock(tree + ".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	if _, err := os.Stat(tree); err == nil {
		return tree, nil
	}
	return tree, in.fromDebian(ctx, rabbitMQPackages, ".", tree)
}

// fromDebian unpacks packages, and moves one file or folder of theirs to path. It needs no root, and starts no service.
// On a system without apt, the error is an errors.ErrUnsupported.
func (in installer) fromDebian(ctx context.Context, packages []string, wanted, path string) error {
	name := packages[0]
	if _, err := exec.LookPath("apt-get"); err != nil {
		return fmt.Errorf("%s is missing, and installing it without apt-get is an %w", name, errors.ErrUnsupported)
	}
	fmt.Fprintf(in.log, "Unpacking %s from its Debian package\n", name)
	work, err := os.MkdirTemp(in.dir, "debian-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.MkdirAll(filepath.Join(work, "lists", "partial"), 0o755); err != nil {
		return err
	}
	run := func(args ...string) error {
		command := exec.CommandContext(ctx, args[0], args[1:]...)
		command.Dir = work
		if out, err := command.CombinedOutput(); err != nil {
			return fmt.Errorf("installing %s: %s: %w\n%s", name, args[0], err, out)
		}
		return nil
	}
	// The system's lists of packages may be missing or old, and only root can update them.
	apt := []string{"apt-get", "-qq", "-o", "Dir::State::Lists=" + filepath.Join(work, "lists"), "-o", "Dir::Cache=" + work}
	for _, action := range [][]string{{"update"}, append([]string{"download"}, packages...)} {
		if err := run(slices.Concat(apt, action)...); err != nil {
			return err
		}
	}
	archives, _ := filepath.Glob(filepath.Join(work, "*.deb"))
	if len(archives) != len(packages) {
		return fmt.Errorf("apt-get gave %d packages for %s, want %d", len(archives), name, len(packages))
	}
	for _, archive := range archives {
		if err := run("dpkg-deb", "--extract", archive, "root"); err != nil {
			return err
		}
	}
	return os.Rename(filepath.Join(work, "root", wanted), path)
}
