package chotel

import (
	"context"
	"errors"
	"io"
	"net"
	"strconv"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	semconv "go.opentelemetry.io/otel/semconv/v1.43.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/chsink/chsink"
)

// errorClass holds the exportable properties of an error. The message is excluded: it can contain a value, a position or a password.
type errorClass struct {
	errorType  string // empty for a nil error
	serverCode int32  // the ClickHouse error code, or 0
}

// sentinelErrorTypes are in order of precedence: ErrOutcomeUnknown takes precedence over its cause.
var sentinelErrorTypes = []struct {
	err  error
	name string
}{
	{chsink.ErrOutcomeUnknown, "outcome_unknown"},
	{chsink.ErrPublishedWithConflict, "published_with_conflict"},
	{chsink.ErrConflict, "conflict"},
	{chsink.ErrCheckFailed, "check_failed"},
	{chsink.ErrSchemaMismatch, "schema_mismatch"},
	{chsink.ErrInvalidTable, "invalid_table"},
	{chsink.ErrUnknownTable, "unknown_table"},
	{chsink.ErrUnsupportedServer, "unsupported_server"},
	{chsink.ErrClosed, "closed"},
	{context.Canceled, "canceled"},
	{context.DeadlineExceeded, "timeout"},
}

func classifyError(err error) (class errorClass) {
	if err == nil {
		return class
	}
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
		class.serverCode = exception.Code
	}
	for _, sentinel := range sentinelErrorTypes {
		if errors.Is(err, sentinel.err) {
			return errorClass{sentinel.name, class.serverCode}
		}
	}
	netErr, isNetErr := errors.AsType[net.Error](err)
	switch {
	case class.serverCode != 0:
		class.errorType = strconv.Itoa(int(class.serverCode))
	case isNetErr && netErr.Timeout():
		class.errorType = "timeout"
	case isNetErr || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		class.errorType = "network"
	default:
		class.errorType = semconv.ErrorTypeOther.Value.AsString()
	}
	return class
}

func (class errorClass) attributes() (attributes []attribute.KeyValue) {
	if class.errorType != "" {
		attributes = append(attributes, semconv.ErrorTypeKey.String(class.errorType))
	}
	if class.serverCode != 0 {
		attributes = append(attributes, semconv.DBResponseStatusCode(strconv.Itoa(int(class.serverCode))))
	}
	return attributes
}

func (class errorClass) String() string {
	if code := proto.Error(class.serverCode); code.IsAError() {
		return class.errorType + ": " + code.String()
	}
	return class.errorType
}

// endSpan ends span, with an error status if err is not nil. It avoids span.RecordError, which would export the error message.
func endSpan(span trace.Span, err error) {
	if err != nil {
		class := classifyError(err)
		span.AddEvent(semconv.ExceptionEventName, trace.WithAttributes(semconv.ExceptionType(class.errorType), semconv.ExceptionMessage(class.String())))
		span.SetStatus(codes.Error, class.String())
	}
	span.End()
}
