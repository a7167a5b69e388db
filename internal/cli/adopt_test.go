package cli

import (
	"strings"
	"testing"
)

func TestAdoptRefusesBadFlagsBeforeItReadsAnything(t *testing.T) {
	for arguments, want := range map[string]string{
		"--max-wait 60":                                "such as 60s",
		"--max-wait 1500ms":                            "whole seconds",
		"--max-wait -1m":                               "whole seconds",
		"--backlog a --bad b":                          "give one kind",
		"--pod-rate 0":                                 "--pod-rate is 0",
		"--pod-rate NaN":                               "--pod-rate is NaN",
		"--pod-rate 1e30":                              "--pod-rate is 1e+30",
		"--scaler-address foresail":                    "want a host and a port",
		"--scaler-address https://foresail":            "want a host and a port",
		"--scaler-address foresail:99999":              "want a host and a port",
		"--relay-server prometheus:9090":               "want Prometheus' URL",
		"--convert --pod-rate 5":                       "goes only with --in-place",
		"--scaler-address a:1 --relay-server http://b": "not both",
	} {
		command := NewCommand("foresail")
		command.SetArgs(strings.Fields("adopt -f missing.yaml " + arguments))
		if err := command.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", arguments, err, want)
		}
	}
}
