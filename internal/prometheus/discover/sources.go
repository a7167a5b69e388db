package discover

import "time"

// source is one proxy's or library's way of counting requests.
type source struct {
	name string
	// counter counts requests by status. Without one, the histogram's count does.
	counter string
	// histogram is the latency's, with no suffix, and unit is what its bounds are in. A source may have none.
	histogram string
	unit      time.Duration
	// statusApart is true if only the counter tells failures from successes.
	statusApart bool
	// identities are the ways in which a series may name its workload. The first that matches is used.
	identities []matchers
	// scope leaves out health checks, streams and second reports of one request.
	scope matchers
	// failures are the statuses that are the server's fault. Any one of them makes a request bad.
	failures matchers
}

const (
	httpFailures = "5.."
	// Unknown, DeadlineExceeded, Internal, Unavailable and DataLoss.
	grpcFailures     = "2|4|13|14|15"
	grpcFailureNames = "UNKNOWN|DEADLINE_EXCEEDED|INTERNAL|UNAVAILABLE|DATA_LOSS"

	healthPaths   = "(.*/)?(_?health|healthz|health[-_]?check|livez|liveness|readyz|readiness|ping)(/.*)?|/(live|ready|metrics|actuator)(/.*)?"
	healthService = "grpc.(health|reflection).*"
)

var (
	byWorkload = []matchers{{is("destination_workload_namespace", "$namespace"), is("destination_workload", "$workload")}}
	// byPod has the labels that the Prometheus operator, the plain chart and its older releases give a scrape,
	// then those of OpenTelemetry's resource attributes, and last a Service's, for a store that drops the pod.
	byPod = []matchers{
		{is("namespace", "$namespace"), like("pod", "$pods"), unlike("pod", "$otherPods")},
		{is("kubernetes_namespace", "$namespace"), like("kubernetes_pod_name", "$pods"), unlike("kubernetes_pod_name", "$otherPods")},
		{is("k8s_namespace_name", "$namespace"), like("k8s_pod_name", "$pods"), unlike("k8s_pod_name", "$otherPods")},
		{is("k8s_namespace_name", "$namespace"), is("service_name", "$workload")},
		{is("job", "$namespace/$workload")},
		{is("exported_job", "$namespace/$workload")},
		{is("namespace", "$namespace"), like("service", "$service"), is("pod", "")},
	}
	// Code 0 is a caller that gave up before the reply.
	istioFailures = matchers{like("response_code", httpFailures+"|0"), like("grpc_response_status", grpcFailures)}
	// 499 is a client that gave up waiting. A gRPC call has its own status as the code.
	traefikFailures = matchers{like("code", httpFailures+"|499|"+grpcFailures)}
	traefikScope    = matchers{unlike("protocol", "websocket|sse")}
)

// orExported allows for a scrape that has a label of the same name, and so renames the series' own.
func orExported(label, pattern string) []matchers {
	return []matchers{{like(label, pattern)}, {like("exported_"+label, pattern)}}
}

// sources are in order of preference. A mesh sees every caller, and any proxy sees requests that no pod answered.
var sources = []source{{
	name: "Istio", counter: "istio_requests_total", histogram: "istio_request_duration_milliseconds", unit: time.Millisecond,
	identities: byWorkload, scope: matchers{is("reporter", "destination")}, failures: istioFailures,
}, {
	name: "Istio ambient", counter: "istio_requests_total", histogram: "istio_request_duration_milliseconds", unit: time.Millisecond,
	identities: byWorkload, scope: matchers{is("reporter", "waypoint")}, failures: istioFailures,
}, {
	name: "Linkerd", counter: "response_total", histogram: "response_latency_ms", unit: time.Millisecond, statusApart: true,
	identities: byPod[:2],
	// 4191 is the proxy's own admin port.
	scope:    matchers{is("direction", "inbound"), unlike("route_name", "probe"), unlike("target_addr", ".*:4191")},
	failures: matchers{like("classification", "failure")},
}, {
	name: "Envoy Gateway", counter: "envoy_cluster_upstream_rq_xx", histogram: "envoy_cluster_upstream_rq_time", unit: time.Millisecond, statusApart: true,
	identities: []matchers{{like("envoy_cluster_name", "(http|grpc)route/$namespace/$rule")}},
	failures:   matchers{like("envoy_response_code_class", "5")},
}, {
	name: "ingress-nginx", counter: "nginx_ingress_controller_requests", histogram: "nginx_ingress_controller_request_duration_seconds", unit: time.Second,
	identities: []matchers{
		{is("exported_namespace", "$namespace"), like("exported_service", "$service")},
		{is("exported_namespace", "$namespace"), like("service", "$service"), is("exported_service", "")},
		{is("namespace", "$namespace"), like("service", "$service"), is("exported_namespace", "")},
	},
	// Status 101 is a WebSocket, and a canary's requests go to another workload.
	scope:    matchers{unlike("path", healthPaths), unlike("status", "101"), is("canary", "")},
	failures: matchers{like("status", httpFailures+"|499")},
}, {
	name: "Traefik", counter: "traefik_service_requests_total", histogram: "traefik_service_request_duration_seconds", unit: time.Second,
	identities: orExported("service", "$namespace-$service-$port@kubernetes"), scope: traefikScope, failures: traefikFailures,
}, {
	name: "Traefik IngressRoute", counter: "traefik_service_requests_total", histogram: "traefik_service_request_duration_seconds", unit: time.Second,
	identities: orExported("service", "$namespace-($service-$port|$ingressRoute-[0-9a-f]{20})@kubernetescrd"), scope: traefikScope, failures: traefikFailures,
}, {
	name: "Traefik Gateway", counter: "traefik_service_requests_total", histogram: "traefik_service_request_duration_seconds", unit: time.Second,
	identities: orExported("service", "(.*-svc-)?$namespace-$service-((https?|grpc|h2c)-)?[0-9]+@kubernetesgateway"), scope: traefikScope, failures: traefikFailures,
}, {
	name: "HAProxy", counter: "haproxy_backend_http_responses_total",
	identities: []matchers{{like("proxy", "$namespace_(svc_)?$service_[^_]+")}},
	failures:   matchers{like("code", "5xx")},
}, {
	name: "OpenTelemetry", histogram: "http_server_request_duration_seconds", unit: time.Second,
	identities: byPod, scope: matchers{unlike("http_route", healthPaths)}, failures: matchers{like("http_response_status_code", httpFailures)},
}, {
	name: "OpenTelemetry's older names", histogram: "http_server_duration_milliseconds", unit: time.Millisecond,
	identities: byPod, scope: matchers{unlike("http_route", healthPaths), unlike("http_target", healthPaths)}, failures: matchers{like("http_status_code", httpFailures)},
}, {
	name: "Micrometer", histogram: "http_server_requests_seconds", unit: time.Second,
	identities: byPod, scope: matchers{unlike("uri", healthPaths)}, failures: matchers{like("status", httpFailures)},
}, {
	name: "gRPC's Prometheus interceptors", counter: "grpc_server_handled_total", histogram: "grpc_server_handling_seconds", unit: time.Second, statusApart: true,
	identities: byPod, scope: matchers{unlike("grpc_type", "(?i).*stream.*"), unlike("grpc_service", healthService)},
	failures: matchers{like("grpc_code", "(?i)Unknown|Deadline_?Exceeded|Internal|Unavailable|Data_?Loss")},
}, {
	name: "gRPC's OpenTelemetry plugin", histogram: "grpc_server_call_duration_seconds", unit: time.Second,
	identities: byPod, scope: matchers{unlike("grpc_method", healthService)}, failures: matchers{like("grpc_status", grpcFailureNames)},
}, {
	name: "OpenTelemetry RPC", histogram: "rpc_server_duration_milliseconds", unit: time.Millisecond,
	identities: byPod, scope: matchers{unlike("rpc_service", healthService)}, failures: matchers{like("rpc_grpc_status_code", grpcFailures)},
}}

// classicCount is the series that counts a source's requests, unless all that it has is a native histogram.
func (s *source) classicCount() string {
	if s.counter != "" {
		return s.counter
	}
	return s.histogram + "_count"
}
