// Package externalscaler is the wire format of KEDA's external scaler, generated from externalscaler.proto.
// After a change to that, run `go generate` here with protoc, protoc-gen-go and protoc-gen-go-grpc on PATH.
package externalscaler

//go:generate protoc --go_out=paths=source_relative:. --go-grpc_out=paths=source_relative:. externalscaler.proto
