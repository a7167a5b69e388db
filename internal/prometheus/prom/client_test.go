package prom_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/foresail-dev/foresail/internal/prometheus/prom"
)

var noon = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

func serve(t *testing.T, options prom.Options, handler http.HandlerFunc) *prom.Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	options.URL = server.URL
	client, err := prom.New(options)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func vector(values ...string) string {
	var samples []string
	for i, value := range values {
		samples = append(samples, fmt.Sprintf(`{"metric":{"n":"%d"},"value":[%d,%q]}`, i, noon.Unix(), value))
	}
	return `{"status":"success","data":{"resultType":"vector","result":[` + strings.Join(samples, ",") + `]}}`
}

func warned(warning string) string {
	return `{"warnings":["` + warning + `"],` + vector("2.5")[1:]
}

func TestValueIsCheckedOrATypedError(t *testing.T) {
	for name, c := range map[string]struct {
		status int
		body   string
		want   error
	}{
		"one series":     {200, vector("2.5"), nil},
		"scalar":         {200, `{"status":"success","data":{"resultType":"scalar","result":[1767614400,"2.5"]}}`, nil},
		"late":           {200, `{"status":"success","data":{"resultType":"scalar","result":[1767614000,"2.5"]}}`, prom.ErrLate},
		"advice":         {200, warned("PromQL info: metric might not be a counter"), nil},
		"empty":          {200, vector(), prom.ErrEmpty},
		"NaN":            {200, vector("NaN"), prom.ErrNaN},
		"infinite":       {200, vector("+Inf"), prom.ErrInfinite},
		"negative":       {200, vector("-1"), prom.ErrNegative},
		"many":           {200, vector("1", "2"), prom.ErrManySeries},
		"partial":        {200, warned("store unreachable"), prom.ErrPartial},
		"isPartial":      {200, `{"isPartial":true,` + vector("2.5")[1:], prom.ErrPartial},
		"not isPartial":  {200, `{"isPartial":false,` + vector("2.5")[1:], nil},
		"status as type": {422, `{"status":"error","errorType":"422","error":"unknown func"}`, prom.ErrRejected},
		"range vector":   {200, `{"status":"success","data":{"resultType":"matrix","result":[]}}`, prom.ErrNotANumber},
		"null sample":    {200, `{"status":"success","data":{"resultType":"vector","result":[null]}}`, prom.ErrNotANumber},
		"bad query":      {400, `{"status":"error","errorType":"bad_data","error":"parse error"}`, prom.ErrRejected},
		"denied":         {401, "", prom.ErrDenied},
		"down":           {503, "", prom.ErrUnavailable},
		"web page":       {200, "<html>", prom.ErrUnavailable},
		"other JSON":     {200, "{}", prom.ErrUnavailable},
		"huge":           {200, strings.Repeat(" ", 2000) + vector("1"), prom.ErrTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			client := serve(t, prom.Options{MaxResponseBytes: 1000}, func(w http.ResponseWriter, r *http.Request) {
				if got := r.FormValue("time"); got != strconv.FormatInt(noon.Unix(), 10) {
					t.Errorf("evaluated at %q", got)
				}
				w.WriteHeader(c.status)
				fmt.Fprint(w, c.body)
			})
			got, err := client.Value(t.Context(), "up", noon)
			if !errors.Is(err, c.want) || (err == nil && got != 2.5) {
				t.Errorf("got %v, %v; want error %v", got, err, c.want)
			}
		})
	}
}

func TestASlowReplyTimesOut(t *testing.T) {
	client := serve(t, prom.Options{Timeout: 20 * time.Millisecond}, func(_ http.ResponseWriter, r *http.Request) {
		_ = r.ParseForm()
		<-r.Context().Done()
	})
	if _, err := client.Value(t.Context(), "up", noon); !errors.Is(err, prom.ErrTimeout) || !errors.Is(err, prom.ErrUnavailable) {
		t.Errorf("got %v", err)
	}
}

// clockSeries answers a range query with the seconds since noon, and refuses more than most points.
func clockSeries(most int, requests *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		start, _ := strconv.Atoi(r.FormValue("start"))
		end, _ := strconv.Atoi(r.FormValue("end"))
		step, _ := strconv.Atoi(r.FormValue("step"))
		if (end-start)/step >= most {
			w.WriteHeader(http.StatusUnprocessableEntity)
			fmt.Fprint(w, `{"status":"error","errorType":"execution","error":"query processing would load too many samples"}`)
			return
		}
		var pairs []string
		for at := start; at <= end; at += step {
			pairs = append(pairs, fmt.Sprintf(`[%d,"%d"]`, at, int64(at)-noon.Unix()))
		}
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"matrix","result":[{"metric":{},"values":[%s]}]}}`, strings.Join(pairs, ","))
	}
}

func TestRangeJoinsPagesAndWaitsBeforeEach(t *testing.T) {
	span := prom.Span{Start: noon, Step: 15 * time.Second, Points: 6000}
	for _, most := range []int{11000, 500} {
		var requests, waits atomic.Int64
		client := serve(t, prom.Options{}, clockSeries(most, &requests)).Paced(func(context.Context) error {
			waits.Add(1)
			return nil
		})
		points, err := client.Range(t.Context(), "up", span)
		if err != nil || len(points) != span.Points {
			t.Fatalf("got %d points, %v", len(points), err)
		}
		for i, point := range points {
			if point.Err != nil || point.Value != float64(15*i) {
				t.Fatalf("point %d is %+v", i, point)
			}
		}
		if waits.Load() != requests.Load() || (most == 11000 && requests.Load() != int64(span.Pages())) {
			t.Errorf("%d waits, %d requests, %d pages", waits.Load(), requests.Load(), span.Pages())
		}
	}
}

func TestRangeChecksEachPoint(t *testing.T) {
	client := serve(t, prom.Options{}, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"status":"success","data":{"resultType":"matrix","result":[
			{"metric":{"a":"1"},"values":[[10,"1"],[20,"NaN"],[40,"1"]]}, {"metric":{"a":"2"},"values":[[40,"1"],[50,"1"]]}]}}`)
	})
	points, err := client.Range(t.Context(), "up", prom.Span{Start: time.Unix(10, 0), Step: 10 * time.Second, Points: 5})
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []error{nil, prom.ErrNaN, prom.ErrEmpty, prom.ErrManySeries, nil} {
		if !errors.Is(points[i].Err, want) {
			t.Errorf("point %d: got %v, want %v", i, points[i].Err, want)
		}
	}
}
