package programs

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
)

// buildTools builds those of hack/tools/NAME into .tools/NAME. It returns that folder, and the source of the module that they come from.
func buildTools(ctx context.Context, name, from string) (built, source string, err error) {
	root, err := Root()
	if err != nil {
		return "", "", err
	}
	module, built := filepath.Join(root, "hack", "tools", name), filepath.Join(root, ".tools", name)
	// "tool" is the pattern for every tool in a go.mod.
	if err := build(ctx, module, "tool", built+string(filepath.Separator)); err != nil {
		return "", "", err
	}
	listed, err := exec.CommandContext(ctx, "go", "list", "-C", module, "-m", "-f={{.Dir}}", from).Output()
	if err != nil {
		return "", "", fmt.Errorf("finding the source of %s: %w", from, err)
	}
	return built, strings.TrimSpace(string(listed)), nil
}
