package snapshot

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
)

// releasedDocument is the snapshot as replicas that know no zero decode and write it. They take a count of 0 for no value. Do not change it.
type releasedDocument struct {
	Format   int    `json:"format"`
	Writer   string `json:"writer"`
	Sequence int64  `json:"sequence"`
	Policies []struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
		UID       string `json:"uid"`
		Replicas  int    `json:"replicas,omitempty"`
		Problem   string `json:"problem,omitempty"`
		AgeMillis int64  `json:"ageMillis"`
		HPA       string `json:"hpa,omitempty"`
		Inherited bool   `json:"inherited,omitempty"`
	} `json:"policies"`
}

func TestZeroIsAValueHereAndAnErrorForOlderReplicas(t *testing.T) {
	w := newWorld(t)
	asleep, broken := types.NamespacedName{Name: "asleep"}, types.NamespacedName{Name: "broken"}
	written := Entries{web: {Replicas: 9, Decided: w.time}, asleep: {Zero: true, Decided: w.time}, broken: {Problem: "no pod is Ready", Decided: w.time}}
	data, err := (&document{Format: format, Policies: rowsOf(written, w.time)}).encode(gzip.NewWriter(nil))
	w.must(err)
	decoded, err := decode(data)
	w.must(err)
	if diff := cmp.Diff(written, decoded.entries(w.time)); diff != "" {
		t.Error(diff)
	}

	plain, err := gzip.NewReader(bytes.NewReader(data))
	w.must(err)
	var old releasedDocument
	w.must(json.NewDecoder(plain).Decode(&old))
	for _, row := range old.Policies {
		if hasValue := row.Name == web.Name; old.Format != 1 || (row.Replicas == 9) != hasValue || (row.Replicas == 0 && row.Problem != "") == hasValue {
			t.Errorf("an older replica reads format %d and %+v", old.Format, row)
		}
	}

	// An older leader carries the values over.
	var again bytes.Buffer
	compressor := gzip.NewWriter(&again)
	w.must(errors.Join(json.NewEncoder(compressor).Encode(old), compressor.Close()))
	decoded, err = decode(again.Bytes())
	w.must(err)
	for key, entry := range decoded.entries(w.time) {
		if entry.HasValue() != (key == web) || entry.Replicas != written[key].Replicas {
			t.Errorf("after an older leader, %s has %+v", key, entry)
		}
	}
}
