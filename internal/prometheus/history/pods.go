package history

import (
	"fmt"
	"regexp"
	"strings"
)

const (
	// Kubernetes leaves the vowels out of a template's hash, so a word such as "worker" is never one.
	hashLetter = `[b-df-hj-np-tv-z0-9]`
	podSuffix  = `[a-z0-9]{5}`
	// longestStem is how much of a generated name Kubernetes keeps before the suffix.
	longestStem = 58
	longestHash = 10
)

// Workload is the target of an HPA.
type Workload struct{ Namespace, Kind, Name string }

func (w Workload) String() string { return w.Kind + " " + w.Namespace + "/" + w.Name }

// podPatterns give the names of a workload's pods, past ones included: those that match and are not excepted.
// "web" must not take in the pods of web-api, of the DaemonSet web-agent, or of a CronJob named web.
func (w Workload) podPatterns() (match, except string) {
	name := regexp.QuoteMeta(w.Name)
	ordinal := name + `-[0-9]+`
	generated := regexp.QuoteMeta(stem(w.Name+"-")) + podSuffix
	hashed := fmt.Sprintf(`%s-%s{6,%d}-%s`, name, hashLetter, longestHash, podSuffix)
	if room := longestStem - len(w.Name) - 1; room <= 0 {
		hashed = generated
	} else if room <= longestHash {
		hashed += fmt.Sprintf(`|%s-%s{%d}%s`, name, hashLetter, room, podSuffix)
	}
	// A CronJob's pods carry the minutes since 1970. A hash has no digit under 4.
	cron := name + `-[23][0-9]{7}-` + podSuffix
	switch w.Kind {
	case "Deployment", "Rollout":
		return hashed, cron
	case "StatefulSet":
		return ordinal, ""
	case "ReplicaSet", "ReplicationController":
		return generated, ""
	case "DeploymentConfig":
		return ordinal + "-" + podSuffix, cron
	}
	return strings.Join([]string{hashed, ordinal, generated}, "|"), cron
}

func stem(prefix string) string { return prefix[:min(len(prefix), longestStem)] }
