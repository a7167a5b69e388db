package integration

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/api/v1alpha1"
	"github.com/foresail-dev/foresail/test/rig"
)

// vectorReply answers every query with these values, and any extra JSON fields.
func vectorReply(extra string, values ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		series := ""
		for i, value := range values {
			series += fmt.Sprintf(`,{"metric":{"shard":"%d"},"value":[%d,%q]}`, i, time.Now().Unix(), value)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"status":"success",%s"data":{"resultType":"vector","result":[%s]}}`, extra, series[min(1, len(series)):])
	}
}

var prometheusFaults = map[string]http.HandlerFunc{
	"down":        func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	"slow":        func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	"not JSON":    func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in</html>") },
	"empty":       vectorReply(""),
	"NaN":         vectorReply("", "NaN"),
	"infinite":    vectorReply("", "+Inf"),
	"negative":    vectorReply("", "-5"),
	"many series": vectorReply("", "9000", "9000"),
	"partial":     vectorReply(`"warnings":["a store did not answer"],`, "0"),
}

func TestFaultPrometheus(t *testing.T) {
	t.Parallel()
	cluster, prometheus := sharedCluster(t), sharedPrometheus(t)
	sharedAdapter(t)
	for name, fault := range prometheusFaults {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newFaultSubject(t, cluster)
			requests := fmt.Sprintf(`fault_requests_total{namespace=%q}`, s.Namespace)
			s.policy.Spec.Objective = &v1alpha1.Objective{
				Target: "99.5%", Requests: "sum(rate(" + requests + "[3s]))",
				Bad: fmt.Sprintf(`sum(rate(fault_errors_total{namespace=%q}[3s]))`, s.Namespace),
			}
			prometheus.SetRate(requests, 100*calmLoad)
			s.start().awaitCondition(v1alpha1.ConditionObjectiveSignal, v1alpha1.ReasonReading)
			learned := s.awaitExperience(someExperience)

			prometheus.Intercept(s.Namespace, fault)
			defer prometheus.Intercept(s.Namespace, nil)
			s.awaitCondition(v1alpha1.ConditionObjectiveSignal, v1alpha1.ReasonQueryFailed)
			s.expectReplicas(calmPods)

			// It must carry on from CPU. A decision may wait for the query's time limit, so no deadline is set here.
			s.allow(calmPods, raisedPods)
			s.SetLoad(raisedLoad)
			prometheus.SetRate(requests, 100*raisedLoad)
			rig.Eventually(t, s.Between(t.Context(), raisedPods, raisedPods))
			s.allow(raisedPods, raisedPods)

			prometheus.Intercept(s.Namespace, nil)
			s.awaitCondition(v1alpha1.ConditionObjectiveSignal, v1alpha1.ReasonReading)
			s.expectLearningKept(learned)
		})
	}
}
