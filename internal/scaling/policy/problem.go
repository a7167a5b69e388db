package policy

import "fmt"

// Problem is something that an operator should know about a policy, its signals or its workload.
type Problem struct {
	// Reason is in CamelCase, fit for a condition or an event.
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// Problemf formats a Problem's message.
func Problemf(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

func (p *Problem) Error() string { return p.Message }
