package main

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func readFile(t *testing.T, image v1.Image, path string) []byte {
	t.Helper()
	files := tar.NewReader(mutate.Extract(image))
	for {
		header, err := files.Next()
		if err != nil {
			t.Fatalf("looking for %s: %v", path, err)
		}
		if header.Name == path {
			return must(io.ReadAll(files))
		}
	}
}

func TestTheArchiveRunsItsProgramAsANonRootUser(t *testing.T) {
	archive, tag := filepath.Join(t.TempDir(), "bin", "image.tar"), must(name.NewTag("foresail:dev"))
	if err := save(archive, tag, must(assemble("adapter", []byte("program"), "amd64"))); err != nil {
		t.Fatal(err)
	}
	image := must(tarball.ImageFromPath(archive, &tag))
	config := must(image.ConfigFile()).Config
	if config.User != "65532:65532" || config.Entrypoint[0] != "/adapter" {
		t.Errorf("runs %v as %q", config.Entrypoint, config.User)
	}
	if got := readFile(t, image, "adapter"); string(got) != "program" {
		t.Errorf("the program is %q", got)
	}
	if n := bytes.Count(readFile(t, image, "etc/ssl/certs/ca-certificates.crt"), []byte("BEGIN")); n < 50 {
		t.Errorf("only %d root certificates", n)
	}
	if again := must(assemble("adapter", []byte("program"), "amd64")); must(again.ConfigName()) != must(image.ConfigName()) {
		t.Error("the same program gave another image")
	}
}

func TestEachArchitecturePullsItsOwnProgram(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag := must(name.NewTag(server.Listener.Addr().String() + "/foresail:1"))
	index := must(indexOf([]v1.Image{
		must(assemble("adapter", []byte("amd64"), "amd64")),
		must(assemble("adapter", []byte("arm64"), "arm64")),
	}))
	if err := publish(tag, index); err != nil {
		t.Fatal(err)
	}
	digest := must(index.Digest())
	for _, arch := range []string{"amd64", "arm64"} {
		image := must(remote.Image(tag.Digest(digest.String()), remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch})))
		if got := readFile(t, image, "adapter"); string(got) != arch {
			t.Errorf("%s pulled %q", arch, got)
		}
	}
}

func TestBadOptionsAreRefusedBeforeBuilding(t *testing.T) {
	for want, o := range map[string]options{
		"one of -output and -push": {name: "a:b", arch: "amd64"},
		"one architecture":         {name: "a:b", arch: "amd64,arm64", output: "x"},
		"-name":                    {name: "Not A Name", arch: "amd64", output: "x"},
	} {
		if err := run(o, []string{"./absent"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
