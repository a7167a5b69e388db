package settings

import (
	"regexp"
	"time"

	"github.com/prometheus/common/model"
)

// rangePattern finds a range, as in rate(x[1m]). It also matches quoted text, to skip it.
var rangePattern = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\[\s*([0-9][0-9a-z]*)\s*[\]:]`)

// rangeOf is the longest range in a PromQL query; 0 if it has none, as a recording rule does not.
func rangeOf(query string) (longest time.Duration) {
	for _, match := range rangePattern.FindAllStringSubmatch(query, -1) {
		if span, err := model.ParseDuration(match[1]); err == nil {
			longest = max(longest, time.Duration(span))
		}
	}
	return longest
}

// OwnWindow is the part of the baseline's scale-down window that the policy must keep itself. The HPA's own window adds to it.
func (s *Settings) OwnWindow() time.Duration {
	return max(0, s.BaselineRules.Down.Window-s.Rules.Down.Window)
}
