package trace_test

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"

	"github.com/foresail-dev/foresail/internal/cli/trace"
)

// The clean file: 1200, 600.5 and 90 in three minutes from 13:00 UTC on 14 March 2024.
const clean = "timestamp,requests\n2024-03-14T13:00:00Z,1200\n2024-03-14T13:01:00Z,600.5\n2024-03-14T13:02:00Z,90\n"

var start = time.Date(2024, 3, 14, 13, 0, 0, 0, time.UTC)

func read(t *testing.T, text, arguments string) (*trace.Trace, error) {
	t.Helper()
	var options trace.Options
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	options.AddFlags(flags)
	if err := flags.Parse(strings.Fields(arguments)); err != nil {
		t.Fatal(err)
	}
	return trace.Read(strings.NewReader(text), options)
}

// rows writes the clean file's rows through a pattern, in which T is the time in a layout and V the value.
func rows(pattern, layout string, values ...string) string {
	if values == nil {
		values = []string{"1200", "600.5", "90"}
	}
	var text string
	for i, value := range values {
		text += strings.NewReplacer("T", start.Add(time.Duration(i)*time.Minute).Format(layout), "V", value).Replace(pattern) + "\n"
	}
	return text
}

func table(header string, values ...string) string {
	return header + "\n" + rows("T,V", time.RFC3339, values...)
}

type saved struct{ text, flags string }

func savedForms() map[string]saved {
	const iso = time.RFC3339
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	forms := map[string]saved{
		"clean":             {text: clean},
		"no header":         {text: rows("T,V", iso)},
		"BOM, sep and CRLF": {text: "\ufeffsep=;\r\n" + strings.NewReplacer(",", ";", "\n", "\r\n").Replace(clean)},
		"old Mac":           {text: strings.ReplaceAll(clean, "\n", "\r")},
		"UTF-16 with tabs":  {text: utf16},
		"code fence":        {text: "```csv\n" + clean + "```\n"},
		"spaces":            {text: rows("T V", iso)},
		"German":            {text: "Zeit;Anfragen\n" + rows("T;V", "02.01.2006 15:04", "1.200", "600,5", "90")},
		"French in Latin-1": {text: "Date;Requ\xeates\n" + rows("T;V", "02/01/2006 15:04", "1\xa0200", "600,5", "90")},
		"quoted thousands":  {text: rows(`"T", "V"`, iso, "1,200", "600.5", "90")},
		"title and total":   {text: "Traffic, March\nExported,2024-03-20\nPeriod,60\n,\n" + clean + "Total,1890.5\n,,\n"},
		"units row":         {text: "time,web\n,req/min\n" + rows("T,V", iso)},
		"value first":       {text: "requests,time,remark\n" + rows("V,T,ok", iso)},
		"date and clock":    {text: "Date,Time,Hits\n" + rows("T,V", "2006-01-02,15:04:05")},
		"Grafana":           {text: "\"Time\",\"web\"\n" + rows("T,V", time.DateTime, "1.20 K req/min", "600.5 req/min", "90 req/min")},
		"CloudWatch CSV":    {text: "Id,m1\nStatusCode,Complete\nMessages,\nFull label,ELB RequestCount\nLabel,RequestCount\n" + rows("T,V", "2006/01/02 15:04:05")},
		"epoch seconds":     {text: "1710421200,1200\n1710421260,600.5\n1710421320,90"},
		"newest first, ms":  {text: "Time,Value\n1710421320000,90\n1710421260000,6.005E+02\n1710421200000,1.2k"},
		"overlap":           {text: clean + clean},
		"empty at the ends": {text: "t,v\n2024-03-14T12:59:00Z,\n" + rows("T,V", iso) + "2024-03-14T13:03:00Z,NaN"},
		"offset":            {text: "2024-03-14 18:30:00 +0530,1200\n2024-03-14 08:01-05:00,600.5\n2024-03-14 13:02:00 UTC,90"},
		"zone name":         {"2024-03-14 08:00 CDT,1200\n2024-03-14 08:01 CDT,600.5\n2024-03-14 08:02 CDT,90", "--trace-time-zone America/Chicago"},
		"serial days":       {"date;n\n45365,5416667;1200\n45365,5423611;600,5\n45365,5430556;90", "--trace-dates spreadsheet"},
		"picked column":     {table("time,errors,web", "1,1200", "2,600.5", "3,90"), "--trace-column web"},
		"summed columns":    {table("time,a,b", "200,1000", ",600.5", "90,"), "--trace-sum"},
		"long table":        {"Series;Time;Value\n" + rows("db;T;7", iso) + rows("web;T;V", iso), "--trace-column web"},
		"skipped row":       {clean + "oops,12\n", "--trace-skip-invalid"},
		"Prometheus": {`{"status":"success","data":{"resultType":"matrix","result":[{"metric":{},
			"values":[[1710421200,"1200"],[1710421260,"600.5"],[1710421320,"90"]]}]}}`, "--trace-values per-minute"},
		"CloudWatch data": {text: `{"MetricDataResults":[{"Id":"m1","Label":"RequestCount","Values":[90,600.5,1200],
			"Timestamps":["2024-03-14T13:02:00+00:00","2024-03-14T13:01:00+00:00","2024-03-14T13:00:00+00:00"]}]}`},
		"CloudWatch statistics": {text: `{"Label":"RequestCount","Datapoints":[` +
			strings.TrimSuffix(rows(`{"\u0054imestamp":"T","Sum":V,"Unit":"Count"},`, iso), ",\n") + `]}`},
		"Grafana frame": {text: `[{"schema":{"fields":[{"name":"Time"},{"name":"Value"}]},
			"data":{"values":[[1710421200000,1710421260000,1710421320000],[1200,600.5,90]]}}]`},
		"JSON fields count in the file's order": {rows(`{"time":"T","web":V,"db":7,"status":200}`, iso), "--trace-column 1"},
		"JSON pairs":                            {text: `[[1710421200,1200],[1710421260,"600.5"],[1710421320,90]]`},
		"offset in hours":                       {text: "2024-03-14 14:00 GMT+1,1200\n2024-03-14 09:31 GMT-3:30,600.5\n14th March 2024 1:02 p.m.,90"},
		"JSON lines":                            {text: rows(`{"time":"T","requests":V}`, iso)},
	}
	for _, layout := range []string{
		"1/2/2006 3:04:05 PM", "1/2/06 15:04", "02-01-2006 15:04", "Jan 2, 2006, 3:04\u202fpm", "2-Jan-06 15:04", "January 2, 2006 at 15:04", time.RFC1123,
		time.UnixDate, time.ANSIC, "02/Jan/2006:15:04:05 -0700", "2006-01-02 15:04:05.000 -0700 MST", "Mon Jan 02 2006 15:04:05 GMT-0700 (Coordinated Universal)",
		"2006-01-02T15:04", "20060102T150405Z", "200601021504", "2006.01.02 15:04", "15:04 02/01/2006", "Monday, January 2, 2006 3:04:05 PM", "2006. 01. 02. 15:04", "2006-01-02 15:04:05,000", time.RFC850,
		"January 2, 06 15:04", "2006 January 2 15:04", "2006-01-02 - 15:04",
	} {
		forms[layout] = saved{text: "time,requests\n" + rows(`"T",V`, layout)}
	}
	return forms
}

func TestEverySavedFormReadsAsTheCleanFile(t *testing.T) {
	want := []trace.Point{{start, 20}, {start.Add(time.Minute), 600.5 / 60}, {start.Add(2 * time.Minute), 1.5}}
	for name, form := range savedForms() {
		got, err := read(t, form.text, form.flags)
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if diff := cmp.Diff(want, got.Points); diff != "" || got.Samples != 3 || got.Total != 1890.5 || got.Step != time.Minute {
			t.Errorf("%s: %d samples, total %v, step %s\n%s", name, got.Samples, got.Total, got.Step, diff)
		}
	}
}

func TestWhatCannotBeReadNamesTheLineAndTheRemedy(t *testing.T) {
	var changing string
	for i := range 60 {
		changing += fmt.Sprintf("%d,5\n", 1710421200+60*i+240*max(0, i-40))
	}
	for text, want := range map[string][]string{
		"t,v\n01/02/2024 10:00,1\n01/02/2024 10:01,2":                 {"line 2", "--trace-dates dmy"},
		"t,v\n24-03-14 10:00,1\n24-03-14 10:01,2":                     {"line 2", "ymd"},
		"13/02/2024 10:00,1\n02/14/2024 10:01,2":                      {"line 2", "read as dmy"},
		"t;v\n" + rows("T;V", time.RFC3339, "9", "1.200"):             {"line 3", "--trace-decimal"},
		table("t,v", `"1,200"`, `"1,350"`):                            {"line 2", "--trace-decimal"},
		table("t,v", `"1,5"`, "2.5"):                                  {"line 2", "line 3", "--trace-decimal"},
		table("t,v", "90", "1,200"):                                   {"line 3", "more cells"},
		table("t,web,db", "1,2", "3,4"):                               {"line 2", `2: "db"`, "--trace-column", "--trace-sum"},
		table("t,v,note", "9,ok", "9,ok", "9,ok", "9,ok", "1,200,ok"): {"line 6", "more cells"},
		"time,v\n1.71042E+12,1\n1.71043E+12,2":                        {"line 2", "rounded"},
		table("t,v", "1", "-2"):                                       {"line 3", "negative"},
		table("t,v", "1", "#DIV/0!"):                                  {"line 3", "--trace-skip-invalid"},
		table("t,v", "about 3", "1", "2"):                             {"line 2", "not a number"},
		table("t,v", "1", "inf"):                                      {"line 3", "not a number"},
		table("t,v", "12 ms", "13 ms"):                                {"line 2", "not in requests"},
		table("t,v", "45%", "50%"):                                    {"line 2", "not in requests"},
		table("t,v", "5m", "6m"):                                      {"line 2", "not in requests"},
		table("t,v", "1 req/s", "2 req/min"):                          {"line 3", "per second"},
		table("t,v", "1", "12 34"):                                    {"line 3", "not a number"},
		table("t,v,note", "1,ok", `2,"open`, "3,ok"):                  {"line 3", "quote"},
		"t,v\n2024-03-14T12:5,7\n" + rows("T,V", time.RFC3339):        {"line 2", "not a time"},
		clean + "2024-02-30T13:03:00Z,1":                              {"line 5", "calendar"},
		clean + "2024-03-14T13:02:00Z,91":                             {"line 5", "line 4", "--trace-sum"},
		clean + "2042-03-14T13:03:00Z,1":                              {"400 days", "line 5"},
		"time,v\n0,1\n60,2":                                           {"line 2", "--trace-dates seconds"},
		"2024-03-14 08:00 CST,1\n2024-03-14 08:01 CST,1":              {"line 1", "--trace-time-zone"},
		changing:                               {"line 41", "--trace-step"},
		table("t,v", "1", "12\x80"):            {"line 3", "save the file as UTF-8"},
		"t\x00,\x00v\x00":                      {"not text", "UTF-8"},
		"[[1710421200,1],\n[1710421260,-2]]":   {"sample 2", "negative"},
		"[[1710421200,1],\n[1710421260,2],\n]": {"line 3", "invalid character"},
		`{"t":1710421200,"v":1}` + "\n" + `{"t":1710421260,"v":1,"v":2}`: {"line 2", `duplicate field "v"`},
		"[[1710421200,1]]\n[[1710421260,2]]\n[x]":                        {"line 3", "invalid character"},
		`{"metric":{},"values":7}`:                                       {"Prometheus range query"},
		"a,b\n1,2\n3,4":                                                  {"no column holds times"},
		"timestamp,requests\n":                                           {"no row has a number"},
		table("t,v", "1"):                                                {"too few rows"},
		" \n":                                                            {"empty"},
		"PK\x03\x04":                                                     {"save the sheet as CSV"},
		strings.Repeat("[", 1000):                                        {"ends early"},
		strings.Repeat("[", 1000) + strings.Repeat("]", 1000): {"nested over 32"},
		strings.Repeat("\n1", 3_000_001):                      {"limit"},
		strings.Repeat("1,", 6000):                            {"columns"},
		"{\"data\":\n{\"result\":[":                           {"line 2", "ends early"},
		`{"status":"error","error":"bad query"}`:              {"bad query"},
		`{"data":{"resultType":"vector","result":[]}}`:        {"query_range"},
		`{"data":{"resultType":"matrix","result":[]}}`:        {"no series"},
	} {
		_, err := read(t, text, "")
		for _, part := range want {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%.80q: got %v, want %q", text, err, part)
			}
		}
	}
}

func TestCountsAreToldFromRates(t *testing.T) {
	for name, want := range map[string]trace.Unit{
		"requests": trace.Count, "RequestCount": trace.Count, "value": trace.Count, "corporate": trace.Count,
		"rps": trace.PerSecond, "Requests/s": trace.PerSecond, "requests_per_second": trace.PerSecond, "request rate": trace.PerSecond,
		"sum(rate(http_requests_total[5m]))": trace.PerSecond, "sum(rate(http_requests_total[5m])) * 60": trace.PerMinute,
		"sum(increase(http_requests_total[1m]))": trace.PerMinute, "requests per minute": trace.PerMinute,
		"http_requests_total{path=/s}": trace.Counter,
	} {
		got, err := read(t, table("time,"+name), "")
		if err != nil || got.Unit != want || got.UnitAssumed != (name == "value" || name == "corporate") {
			t.Errorf("%s: got %+v, %v; want %s", name, got, err, want)
		}
	}
}

func TestAValueIsSpreadOverThePeriodThatItsNameGives(t *testing.T) {
	const open = 0
	for name, seconds := range map[string]float64{
		"sum(increase(orders_total[10m]))":                        600,
		"sum by (app) (increase(rate_limited_total[1m30s]))":      90,
		`increase(sum(orders_total{path=~/v[12]/60})[2h:1m])`:     7200,
		"sum(count_over_time({app=web} [15s]))":                   15,
		"sum(increase(a_total[2m])) + sum(increase(b[120s]))":     120,
		"sum(increase(orders_total[10m])) / 600":                  1,
		"sum(increase(orders_total[10m]))/10":                     60,
		"3600 * sum(rate(orders_total[5m]))":                      3600,
		"sum(rate(orders_total[$__rate_interval])) * 60 * 60":     3600,
		"sum(increase(orders_total[$__interval]))":                60,
		"job:orders:increase10m":                                  600,
		"Requests per 15 minutes":                                 900,
		"Request rate (per minute)":                               60,
		"messages":                                                60,
		"NumberOfMessagesSent":                                    60,
		"messages_ready":                                          open,
		"published_total":                                         open,
		"requests/5s":                                             5,
		"sum(increase(orders_total[$__rate_interval]))":           open,
		"sum(increase(a_total[2m])) + sum(increase(b_total[5m]))": open,
		"sum(rate(orders_total[5m])) * 100":                       open,
		"sum_over_time(requests[5m])":                             open,
	} {
		got, err := read(t, table("time,"+name), "")
		if err != nil || got.UnitAssumed != (seconds == open) || seconds != open && got.Points[0].Rate != 1200/seconds {
			t.Errorf("%s: got %+v, %v; want each value over %g s", name, got, err, seconds)
		}
	}
	if got, err := read(t, clean, "--trace-values per-10m"); err != nil || got.Points[0].Rate != 2 || got.Unit.Describe() != "requests per 10m" {
		t.Errorf("with the flag: got %+v, %v", got, err)
	}
}

func TestGroupsOfThreeBesideWholeNumbersAreThousands(t *testing.T) {
	if got, err := read(t, table("t,v", `"12,075"`, "980", `"1,001"`), ""); err != nil || got.Total != 14056 {
		t.Errorf("got %+v, %v", got, err)
	}
	if got, err := read(t, table("t,v", `"12,075"`, "980", `"0,925"`), ""); err != nil || got.Total != 993 {
		t.Errorf("beside a sure fraction: got %+v, %v", got, err)
	}
	// Whole numbers in another column show nothing.
	if _, err := read(t, table("t,a,b", `"12,075",3`, `"1,001",4`), "--trace-sum"); err == nil || !strings.Contains(err.Error(), "--trace-decimal") {
		t.Errorf("got %v", err)
	}
}

func TestUnknownJSONIsToldTheFormatsThatAreRead(t *testing.T) {
	const page = `{"cost":3,"timespan":"2024-03-14T13:00:00Z/2024-03-14T14:00:00Z","value":[{"timeseries":[]}]}`
	for _, text := range []string{
		page, page + page,
		`{"timeSeries":[{"points":[{"value":{"int64Value":"4"}}]}]}`,
		`{"took":5,"timed_out":false,"aggregations":{"buckets":[{"key":1710421200000,"doc_count":4}]}}`,
		`{"exportTime":"2024-03-14T13:00:00Z","count":2,"items":[[1710421200,1],[1710421260,2]]}`,
		`{"result":[{"data":[{"timestamps":[1710421200,1710421260],"values":[1,2]}]}]}`,
		`[{"time":1710421200,"value":{"sum":1}},{"time":1710421260,"value":{"sum":2}}]`,
	} {
		if _, err := read(t, text, ""); err == nil || !strings.Contains(err.Error(), "Prometheus range query, of CloudWatch or of a Grafana") {
			t.Errorf("%s: got %v", text, err)
		}
	}
	if got, err := read(t, rows(`{"time":"T","requests":V,"tags":["web"]}`, time.RFC3339), ""); err != nil || got.Samples != 3 {
		t.Errorf("rows with a list: got %+v, %v", got, err)
	}
}

func TestARawCounterBecomesRatesAcrossARestart(t *testing.T) {
	got, err := read(t, `[{"metric":{"__name__":"requests_total"},"values":[[1710421200,"600"],[1710421260,"720"],[1710421320,"60"]]}]`, "")
	if err != nil {
		t.Fatal(err)
	}
	if rates := got.Rates(time.Minute); !slices.Equal(rates, []float64{2, 1}) {
		t.Errorf("got %v", rates)
	}
}

func TestTheRepeatedHourFollowsTheFilesOrder(t *testing.T) {
	var lines []string
	for i, clock := range []string{"01:30", "02:00", "02:30", "02:00", "02:30", "03:00"} {
		lines = append(lines, fmt.Sprintf("2024-10-27 %s,%d", clock, i))
	}
	if _, err := read(t, strings.Join(lines, "\n"), ""); err == nil || !strings.Contains(err.Error(), "--trace-time-zone") {
		t.Errorf("with no zone: %v", err)
	}
	for range 2 {
		got, err := read(t, strings.Join(lines, "\n"), "--trace-time-zone Europe/Paris --trace-values per-second")
		if err != nil || !slices.Equal(got.Rates(30*time.Minute), []float64{0, 1, 2, 3, 4, 5}) {
			t.Errorf("got %+v, %v", got, err)
		}
		slices.Reverse(lines)
	}
}

func TestRatesBridgeGapsUnlessTheyAreZero(t *testing.T) {
	text := table("time,rps", "2", "4", "", "8")
	for _, c := range []struct {
		flags string
		tick  time.Duration
		want  []float64
		gaps  int
	}{
		{"", 30 * time.Second, []float64{2, 2, 4, 4, 5, 7, 8, 8}, 1},
		{"", 3 * time.Minute, []float64{4, 8}, 1},
		{"--trace-zero-gaps", time.Minute, []float64{2, 4, 0, 8}, 0},
	} {
		got, err := read(t, text, c.flags)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c.want, got.Rates(c.tick), cmpopts.EquateApprox(0, 1e-9)); diff != "" || len(got.Gaps()) != c.gaps {
			t.Errorf("%+v: gaps %v\n%s", c, got.Gaps(), diff)
		}
	}
}

type endless struct{}

func (endless) Read(into []byte) (int, error) { return len(into), nil }

func TestEndlessInputIsRefused(t *testing.T) {
	if _, err := trace.Read(io.MultiReader(strings.NewReader(clean), endless{}), trace.Options{}); err == nil || !strings.Contains(err.Error(), "128 MiB") {
		t.Errorf("got %v", err)
	}
}

func FuzzRead(f *testing.F) {
	for _, form := range savedForms() {
		f.Add(form.text, uint8(0))
	}
	variety := []trace.Options{
		{}, {Sum: true, SkipInvalid: true}, {Column: "1", Unit: trace.Counter, TimeZone: "Europe/Paris"},
		{Dates: trace.Spreadsheet, Decimal: trace.DecimalComma, TimeColumn: "1"}, {Dates: trace.Minutes, Step: time.Second, ZeroGaps: true},
	}
	f.Fuzz(func(t *testing.T, text string, pick uint8) {
		got, err := trace.Read(strings.NewReader(text), variety[int(pick)%len(variety)])
		if err != nil {
			return
		}
		if len(got.Points) < 2 || got.Step <= 0 || !(got.Total >= 0 && got.Total < math.MaxFloat64) {
			t.Fatalf("got %+v", got)
		}
		for i := 1; i < len(got.Points); i++ {
			if !got.Points[i-1].Time.Before(got.Points[i].Time) {
				t.Fatalf("point %d is out of order", i)
			}
		}
		for _, rate := range got.Rates(time.Hour) {
			if !(rate >= 0 && rate < math.MaxFloat64) {
				t.Fatalf("a rate is %v", rate)
			}
		}
	})
}
