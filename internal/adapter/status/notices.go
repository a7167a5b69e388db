package status

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/foresail-dev/foresail/internal/scaling/policy"
)

// A condition has one reason, so its message names the reason of each notice after the first.
const also = ". Also, "

var laterReason = regexp.MustCompile(regexp.QuoteMeta(also) + `([A-Z]\w+): `)

// checkNotices sets a condition to true with the given reason, or to false with every notice.
func (r *Report) checkNotices(kind, reason string, notices []policy.Problem) {
	var distinct []policy.Problem
	for _, notice := range notices {
		if !slices.ContainsFunc(distinct, func(earlier policy.Problem) bool { return earlier.Reason == notice.Reason }) {
			distinct = append(distinct, notice)
		}
	}
	if len(distinct) == 0 {
		r.Check(kind, reason, nil)
		return
	}
	if r.notices == nil {
		r.notices = map[string][]policy.Problem{}
	}
	r.notices[kind] = distinct
	r.Check(kind, reason, &policy.Problem{Reason: distinct[0].Reason, Message: joinNotices(distinct)})
}

// joinNotices shortens each notice if they do not all fit, so that none is left out.
func joinNotices(notices []policy.Problem) string {
	parts := make([]string, len(notices))
	parts[0] = notices[0].Message
	for i, notice := range notices[1:] {
		parts[i+1] = also + notice.Reason + ": " + notice.Message
	}
	if len(strings.Join(parts, "")) > longestMessage {
		for i := range parts {
			parts[i] = shorten(parts[i], longestMessage/len(parts))
		}
	}
	return strings.Join(parts, "")
}

// reasonsIn lists why a stored condition is false, which any leader may have written. It is empty for one that is not.
func reasonsIn(condition *metav1.Condition) []string {
	if condition == nil || condition.Status != metav1.ConditionFalse {
		return nil
	}
	reasons := []string{condition.Reason}
	for _, match := range laterReason.FindAllStringSubmatch(condition.Message, -1) {
		reasons = append(reasons, match[1])
	}
	return reasons
}

// Problems lists why one of the result's conditions is false, with no reason twice.
func (r *Result) Problems(condition *metav1.Condition) []policy.Problem {
	switch {
	case condition.Status != metav1.ConditionFalse:
		return nil
	case r.notices[condition.Type] != nil:
		return r.notices[condition.Type]
	}
	return []policy.Problem{{Reason: condition.Reason, Message: condition.Message}}
}
