package qscale

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path"
	"strings"
	"testing"
	"time"
)

// The fixtures learned for two hours, under a load of about 40 pods.
func TestAgentsSavedInFormat1StillDecide(t *testing.T) {
	eachAgent(t, func(t *testing.T, build func(...Option) *Agent) {
		packed, err := os.ReadFile("testdata/" + path.Base(t.Name()) + "-1.gz")
		if err != nil {
			t.Fatal(err)
		}
		unpacked, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			t.Fatal(err)
		}
		data, err := io.ReadAll(unpacked)
		if err != nil {
			t.Fatal(err)
		}
		w, agent := newWorld(40, 0.1), build()
		if err := agent.UnmarshalBinary(data); err != nil {
			t.Fatal(err)
		}
		w.now.Time = w.now.Time.Add(2 * time.Hour)
		if got := w.step(agent); got.Replicas < 50 || got.Replicas > 70 || !strings.Contains(got.Reason, "action values: hold") {
			t.Errorf("its first proposal is %+v", got)
		}
	})
}
