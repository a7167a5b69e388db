// Package lambdatest is a stand-in for Lambda's HTTP API, on loopback, with one function.
package lambdatest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/foresail-dev/foresail/internal/tune"
)

// The function's identity, and the only access key that is accepted.
const (
	Name      = "resize"
	ARN       = "arn:aws:lambda:eu-west-1:123456789012:function:" + Name
	accessKey = "test-access-key"
)

// State is the function and its history. Hooks and Edit may change it.
type State struct {
	tune.Setting
	Code, Version, Architecture string
	Revision                    int
	// Busy is how many more reads see an update in progress, and UpdateReads what each update sets it to.
	Busy, UpdateReads int
	// UpdateFailure, if set, is why the last update failed.
	UpdateFailure string
	// MaxMemoryMB is the account's ceiling.
	MaxMemoryMB int
	JSONLogs    bool
	// MoreFields is JSON to add to the configuration, starting with a comma.
	MoreFields string

	// Behave says how a run would go with no limit on its memory or time.
	Behave func(memoryMB int, payload string) Run
	// Before sees each "read", "update" and "invoke" first, and may turn it away.
	Before func(state *State, call string) *Refusal
	// EditLog changes a log before its tail is taken.
	EditLog func(state *State, log string) string

	Updates []tune.Setting
	// Payloads has the body of each invocation that ran, and GBSeconds is what they were billed.
	Payloads  []string
	GBSeconds float64
	// Premature counts the invocations and updates that came during an update, and Stale the updates with an old revision.
	Premature, Stale int

	warm bool
}

// Refusal is an error from the service. With no Status, the call takes effect and the connection drops.
type Refusal struct {
	Status        int
	Type, Message string
}

// Throttled is Lambda's answer to too many requests.
var Throttled = &Refusal{Status: http.StatusTooManyRequests, Type: "TooManyRequestsException", Message: "Rate Exceeded."}

// Server is the stand-in.
type Server struct {
	mu    sync.Mutex // guards state
	state State
}

// Start serves a function of 1024 MB and 15 s. For the rest of the test, the environment points the SDK at it,
// with test credentials, no configuration files and instance metadata switched off.
func Start(t *testing.T) *Server {
	s := &Server{state: State{
		Setting: tune.Setting{MemoryMB: 1024, TimeoutSeconds: 15}, Code: "first", Version: "$LATEST", Architecture: "x86_64",
		MaxMemoryMB: 3008, Behave: Compute,
	}}
	routes := http.NewServeMux()
	routes.Handle("GET /2015-03-31/functions/{name}/configuration", s.route("read", (*State).read))
	routes.Handle("PUT /2015-03-31/functions/{name}/configuration", s.route("update", (*State).update))
	routes.Handle("POST /2015-03-31/functions/{name}/invocations", s.route("invoke", (*State).invoke))
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)

	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	absent := filepath.Join(t.TempDir(), "absent")
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": server.URL, "AWS_REGION": "eu-west-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": accessKey, "AWS_SECRET_ACCESS_KEY": "test-secret-key",
		"AWS_CONFIG_FILE": absent, "AWS_SHARED_CREDENTIALS_FILE": absent,
	} {
		t.Setenv(name, value)
	}
	return s
}

// Edit changes the state.
func (s *Server) Edit(edit func(*State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.state)
}

// State is a copy of the state.
func (s *Server) State() (state State) {
	s.Edit(func(current *State) { state = *current })
	return state
}

func (s *Server) route(call string, handle func(*State, http.ResponseWriter, []byte) *Refusal) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		var refusal *Refusal
		switch name := r.PathValue("name"); {
		case !strings.Contains(r.Header.Get("Authorization"), "Credential="+accessKey+"/"):
			refusal = &Refusal{http.StatusForbidden, "UnrecognizedClientException", "The security token included in the request is invalid."}
		case name != Name && name != ARN:
			refusal = &Refusal{http.StatusNotFound, "ResourceNotFoundException", "Function not found: " + name}
		case s.state.Before != nil:
			refusal = s.state.Before(&s.state, call)
		}
		if refusal == nil {
			refusal = handle(&s.state, w, body)
		} else if refusal.Status == 0 {
			handle(&s.state, httptest.NewRecorder(), body)
			panic(http.ErrAbortHandler)
		}
		if refusal != nil {
			w.Header().Set("X-Amzn-Errortype", refusal.Type)
			w.WriteHeader(refusal.Status)
			fmt.Fprintf(w, `{"message":%q}`, refusal.Message)
		}
	}
}

func (s *State) read(w http.ResponseWriter, _ []byte) *Refusal {
	s.describe(w)
	if s.Busy > 0 {
		// The end of an update is a revision of its own.
		s.Busy--
		if s.Busy == 0 {
			s.Revision++
		}
	}
	return nil
}

func (s *State) describe(w io.Writer) {
	status := "Successful"
	if s.Busy > 0 {
		status = "InProgress"
	} else if s.UpdateFailure != "" {
		status = "Failed"
	}
	fmt.Fprintf(w, `{"FunctionArn":%q,"Version":%q,"MemorySize":%d,"Timeout":%d,"CodeSha256":%q,"RevisionId":"%d",`+
		`"State":"Active","LastUpdateStatus":%q,"LastUpdateStatusReason":%q,"Architectures":[%q]%s}`,
		ARN, s.Version, s.MemoryMB, s.TimeoutSeconds, s.Code, s.Revision, status, s.UpdateFailure, s.Architecture, s.MoreFields)
}

func (s *State) update(w http.ResponseWriter, body []byte) *Refusal {
	var request struct {
		MemorySize, Timeout int
		RevisionID          string
	}
	switch err := json.Unmarshal(body, &request); {
	case err != nil:
		return &Refusal{http.StatusBadRequest, "InvalidRequestContentException", err.Error()}
	case s.Busy > 0:
		s.Premature++
		return &Refusal{http.StatusConflict, "ResourceConflictException", "An update is in progress for resource: " + ARN}
	case request.RevisionID != strconv.Itoa(s.Revision):
		s.Stale++
		return &Refusal{http.StatusPreconditionFailed, "PreconditionFailedException", "The Revision Id provided does not match the latest Revision Id."}
	case request.MemorySize > s.MaxMemoryMB:
		return &Refusal{http.StatusBadRequest, "ValidationException",
			fmt.Sprintf("'MemorySize' value failed to satisfy constraint: Member must have value less than or equal to %d", s.MaxMemoryMB)}
	}
	s.Setting = tune.Setting{MemoryMB: request.MemorySize, TimeoutSeconds: request.Timeout}
	s.Updates = append(s.Updates, s.Setting)
	s.Revision, s.Busy, s.UpdateFailure, s.warm = s.Revision+1, s.UpdateReads, "", false
	s.describe(w)
	return nil
}

func (s *State) invoke(w http.ResponseWriter, body []byte) *Refusal {
	if s.Busy > 0 {
		s.Premature++
	}
	s.Payloads = append(s.Payloads, string(body))
	ended := s.execute(fmt.Sprintf("request-%d", len(s.Payloads)), string(body))
	log := ended.log(s.JSONLogs)
	if s.EditLog != nil {
		log = s.EditLog(s, log)
	}
	const tail = 4096
	w.Header().Set("X-Amzn-Requestid", ended.id)
	w.Header().Set("X-Amz-Log-Result", base64.StdEncoding.EncodeToString([]byte(log[max(0, len(log)-tail):])))
	if ended.errorType == "" {
		fmt.Fprint(w, "null")
		return nil
	}
	w.Header().Set("X-Amz-Function-Error", "Unhandled")
	fmt.Fprintf(w, `{"errorType":%q,"errorMessage":%q}`, ended.errorType, ended.message)
	return nil
}
