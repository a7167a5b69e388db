package integration

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/foresail-dev/foresail/internal/cli/manifest"
	"github.com/foresail-dev/foresail/test/rig"
)

// atTheLimits gives files that fill one of the limits on a manifest, or several, in the ways that take most memory.
func atTheLimits() map[string]func() string {
	const room, aliasedPairs = manifest.MaxValues - 100, manifest.MaxAliasedNodes/3 - 1000
	listOf := func(count int, item string) string {
		var text strings.Builder
		for i := range count {
			text.WriteString(strings.ReplaceAll(item, "web", fmt.Sprint("web", i)))
		}
		return text.String()
	}
	const head = "kind: List\nitems:\n"
	item := "- " + strings.ReplaceAll(strings.TrimSpace(plainHPA), "\n", "\n  ") + "\n"
	status := "  status:\n" + strings.Repeat("    note: "+strings.Repeat("x", 24)+"\n", 86)
	const jsonItem = `{"apiVersion":"autoscaling/v2","kind":"HorizontalPodAutoscaler","metadata":{"name":"web"},"spec":{"scaleTargetRef":{},"maxReplicas":9}},`
	return map[string]func() string{
		"long List": func() string { return head + listOf(manifest.MaxHPAs-1, item+status) },
		"many documents": func() string {
			return listOf(manifest.MaxHPAs-1, plainHPA+strings.ReplaceAll("\n"+status, "\n  ", "\n")[1:]+"---\n")
		},
		"pairs": func() string {
			return head + item + strings.Repeat("- x: ["+strings.Repeat("a: b,", 997)+"]\n", room/1000)
		},
		"pairs and HPAs": func() string {
			return head + listOf(manifest.MaxHPAs, item+"  status: ["+strings.Repeat(strings.Repeat("a", 15)+": "+strings.Repeat("b", 15)+",", 86)+"]\n")
		},
		"nested": func() string { return plainHPA + "---\n" + strings.Repeat(strings.Repeat("? ", 49)+"a\n", room/50) },
		"comments": func() string {
			return plainHPA + "x-notes:\n" + strings.Repeat("  a: b # "+strings.Repeat("c", 20)+"\n", room)
		},
		"aliases": func() string {
			return plainHPA + "---\na: &a [" + strings.Repeat("a: b,", 600) + "]\nb: [" + strings.Repeat("*a,", 100) + strings.Repeat("a: b,", aliasedPairs) +
				"]\n---\nc: [" + strings.Repeat("a: b,", room-aliasedPairs-1000) + "]\n"
		},
		"one string": func() string { return plainHPA + "x-note: " + strings.Repeat("é ", manifest.MaxBytes/3-100) + "x\n" },
		"JSON": func() string {
			return "[\n    " + listOf(1000, jsonItem) + `{"x":{` + strings.Repeat(`"`+strings.Repeat("a", 13)+`":"`+strings.Repeat("b", 13)+`",`, room-10_000) + `"a":1}}]`
		},
	}
}

// BenchmarkAdoptAtTheLimits fails if `adopt --in-place` takes over 1 GiB.
func BenchmarkAdoptAtTheLimits(b *testing.B) {
	shapes := atTheLimits()
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		b.Run(name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "hpas.yaml")
			for b.Loop() {
				rig.Must(b, os.WriteFile(path, []byte(shapes[name]()), 0o600))
				command := foresailCommand(b, "adopt", "-f", path, "--in-place")
				// One object can be parsed and yet be too large to write, and that must fit too.
				if printed, err := command.CombinedOutput(); err != nil && !strings.Contains(string(printed), "to be rewritten") {
					b.Fatalf("%v: %.500s", err, printed)
				}
				peak := command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
				b.ReportMetric(float64(peak), "peak-MiB")
				b.ReportMetric((command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds(), "cpu-s")
				if peak > 1024 {
					b.Errorf("the peak is %d MiB", peak)
				}
			}
		})
	}
}
