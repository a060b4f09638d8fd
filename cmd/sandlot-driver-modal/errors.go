package main

import (
	"errors"
	"time"

	modal "github.com/modal-labs/modal-client/go"
	pb "github.com/modal-labs/modal-client/go/proto/modal_proto"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sandlot/sandlot/driver/module"
)

// classify gives an error of the SDK's its class. Most are gRPC's, which the SDK passes on.
func classify(err error) error {
	if err == nil {
		return nil
	}
	classed := &module.Error{Code: module.CodeFailed, Message: "Modal: " + err.Error()}
	var call interface{ GRPCStatus() *status.Status }
	switch {
	case errors.As(err, new(modal.NotFoundError)):
		classed.Code = module.CodeNotFound
	case errors.As(err, new(modal.ConflictError)):
		classed.Code = module.CodeConflict
	case errors.As(err, new(modal.TimeoutError)), errors.As(err, new(modal.ExecTimeoutError)):
		classed.Code = module.CodeUnavailable
	case errors.As(err, &call):
		classifyStatus(classed, call.GRPCStatus())
	}
	return classed
}

func classifyStatus(classed *module.Error, s *status.Status) {
	classed.Message = "Modal: " + s.Message()
	switch s.Code() {
	case codes.NotFound:
		classed.Code = module.CodeNotFound
	case codes.AlreadyExists, codes.FailedPrecondition:
		classed.Code = module.CodeConflict
	case codes.ResourceExhausted:
		classed.Code = module.CodeRateLimited
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled, codes.Internal, codes.Unknown:
		classed.Code = module.CodeUnavailable
	case codes.Unauthenticated, codes.PermissionDenied:
		classed.Code = module.CodeDenied
		classed.Message += "; check " + tokenID + " and " + tokenSecret
	}
	for _, detail := range s.Details() {
		if policy, ok := detail.(*pb.RPCRetryPolicy); ok {
			classed.Code = module.CodeRateLimited
			classed.RetryAfter = time.Duration(float64(policy.GetRetryAfterSecs()) * float64(time.Second))
		}
	}
}
