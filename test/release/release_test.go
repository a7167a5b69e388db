// Package release_test builds a release of a tiny program, and publishes it to a loopback registry.
package release_test

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"sigs.k8s.io/yaml"

	"github.com/foresail-dev/foresail/hack/programs"
)

const (
	root    = "../.."
	tiny    = "./test/release/testdata/tiny"
	version = "v1.20.3-rc.1"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func run(t *testing.T, folder string, arguments ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), arguments[0], arguments[1:]...)
	command.Dir = folder
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", arguments, err, output)
	}
	return string(output)
}

func platformOf(program []byte) string {
	settings := map[string]string{}
	for _, setting := range must(buildinfo.Read(bytes.NewReader(program))).Settings {
		settings[setting.Key] = setting.Value
	}
	return settings["GOOS"] + "/" + settings["GOARCH"]
}

func TestAReleaseOfSeveralPlatforms(t *testing.T) {
	helm := must(programs.Find(t.Context(), "helm"))
	for _, variable := range []string{"DOCKER_CONFIG", "HELM_CONFIG_HOME", "HELM_CACHE_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	host, out := server.Listener.Addr().String(), t.TempDir()
	files, image := filepath.Join(out, "files"), host+"/team/foresail:"+version
	run(t, root, "make", "-j1", "release", "publish", "VERSION="+version, "PLATFORMS=linux/amd64 linux/arm64 windows/amd64",
		"REGISTRY="+host+"/team", "HOMEPAGE=https://example.com/foresail", "RELEASE_DIR="+out, "HELM_PUSH_FLAGS=--plain-http",
		"CLI="+tiny, "ADAPTER="+tiny, "LDFLAGS=-X main.version="+version)

	t.Run("the sums cover every file", func(t *testing.T) {
		checked := run(t, files, "sha256sum", "--check", "--strict", "SHA256SUMS")
		if got, want := strings.Count(checked, "\n"), len(must(os.ReadDir(files)))-1; got != want {
			t.Errorf("%d sums for %d files", got, want)
		}
	})
	t.Run("the krew manifest leads to each platform's program", func(t *testing.T) { checkKrew(t, files) })
	t.Run("each architecture pulls its own adapter", func(t *testing.T) {
		for _, arch := range []string{"amd64", "arm64"} {
			pulled := must(remote.Image(must(name.NewTag(image)), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch})))
			layers := tar.NewReader(mutate.Extract(pulled))
			for header := must(layers.Next()); header.Name != "tiny"; {
				header = must(layers.Next())
			}
			if got := platformOf(must(io.ReadAll(layers))); got != "linux/"+arch {
				t.Errorf("%s pulled a program for %s", arch, got)
			}
		}
	})
	t.Run("the chart and the manifest name the image", func(t *testing.T) {
		rendered := run(t, out, helm, "template", "foresail", "oci://"+host+"/team/charts/foresail", "--version", version[1:], "--plain-http", "--kube-version", "1.34.0")
		for _, manifest := range []string{rendered, string(must(os.ReadFile(filepath.Join(files, "install.yaml"))))} {
			if !strings.Contains(manifest, `image: "`+image+`"`) {
				t.Errorf("no %s in %.200s", image, manifest)
			}
		}
	})
	t.Run("another version is not published", func(t *testing.T) {
		output, err := exec.CommandContext(t.Context(), "make", "-C", root, "publish", "VERSION=v9.9.9", "REGISTRY="+host+"/team", "RELEASE_DIR="+out).CombinedOutput()
		if err == nil || !bytes.Contains(output, []byte("holds no release")) {
			t.Errorf("%v: %s", err, output)
		}
	})
}

func checkKrew(t *testing.T, files string) {
	var plugin struct {
		Spec struct {
			Version   string
			Platforms []struct {
				Selector         struct{ MatchLabels struct{ OS, Arch string } }
				URI, SHA256, Bin string
			}
		}
	}
	if err := yaml.Unmarshal(must(os.ReadFile(filepath.Join(files, "foresail.yaml"))), &plugin); err != nil || plugin.Spec.Version != version || len(plugin.Spec.Platforms) != 3 {
		t.Fatalf("got %+v, %v", plugin, err)
	}
	for _, entry := range plugin.Spec.Platforms {
		folder, file := path.Split(entry.URI)
		archive, unpacked := filepath.Join(files, file), t.TempDir()
		if folder != "https://example.com/foresail/releases/download/"+version+"/" || entry.SHA256 != fmt.Sprintf("%x", sha256.Sum256(must(os.ReadFile(archive)))) {
			t.Errorf("wrong address or sum: %+v", entry)
		}
		run(t, unpacked, "tar", "-xzf", archive, "LICENSE", entry.Bin)
		program, labels := filepath.Join(unpacked, entry.Bin), entry.Selector.MatchLabels
		if got := platformOf(must(os.ReadFile(program))); got != labels.OS+"/"+labels.Arch || (labels.OS == "windows") != (path.Ext(entry.Bin) == ".exe") {
			t.Errorf("%+v holds a program for %s", entry, got)
		}
		if labels.OS == runtime.GOOS && labels.Arch == runtime.GOARCH && run(t, unpacked, program) != version+"\n" {
			t.Errorf("%s does not print its version", file)
		}
	}
}

func TestBadSettingsAreRefusedBeforeBuilding(t *testing.T) {
	for setting, want := range map[string]string{
		"VERSION=1.2.3":          "such as v1.2.3",
		"VERSION=v1.2.3+build":   "such as v1.2.3",
		"PLATFORMS=linux/x86_64": "not one of Go's platforms",
		"PLATFORMS=darwin/arm64": "no linux platform",
	} {
		command := exec.CommandContext(t.Context(), filepath.Join(root, "hack/release.sh"))
		command.Env = append(os.Environ(), "VERSION=v1.2.3", "PLATFORMS=linux/amd64", "REGISTRY=r", "HOMEPAGE=h", "LDFLAGS=-s", "CLI=./absent", "OUT="+t.TempDir(), setting)
		if output, err := command.CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%s: %v: %s", setting, err, output)
		}
	}
}
