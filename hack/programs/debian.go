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

// fromDebian unpacks a program from its package into path. It needs no root, and starts no service.
// On a system without apt, the error is an errors.ErrUnsupported.
func (in installer) fromDebian(ctx context.Context, name, path string) error {
	if _, err := exec.LookPath("apt-get"); err != nil {
		return fmt.Errorf("%s is not on PATH, and installing it without apt-get is an %w", name, errors.ErrUnsupported)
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
	for _, action := range [][]string{{"update"}, {"download", name}} {
		if err := run(slices.Concat(apt, action)...); err != nil {
			return err
		}
	}
	archives, _ := filepath.Glob(filepath.Join(work, "*.deb"))
	if len(archives) != 1 {
		return fmt.Errorf("apt-get gave %d packages for %s", len(archives), name)
	}
	if err := run("dpkg-deb", "--extract", archives[0], "root"); err != nil {
		return err
	}
	return os.Rename(filepath.Join(work, "root", "usr", "bin", name), path)
}
