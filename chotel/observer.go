package chotel

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.43.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/internal/report"
)

const (
	runIDKey   = attribute.Key("chsink.run.id")
	queryIDKey = attribute.Key("chsink.query.id")
	streamKey  = attribute.Key("chsink.stream.name")
	rowsKey    = attribute.Key("chsink.rows")
	bytesKey   = attribute.Key("chsink.bytes")
)

// observer converts each event to a span and measurements. Low-cardinality attributes, called labels here, are set on both. Ids and counts
// are set only on the span.
type observer struct {
	tracer trace.Tracer
	metrics
	commonAttributes []attribute.KeyValue
}

func (o *observer) buildLabels(err error, eventAttributes ...attribute.KeyValue) []attribute.KeyValue {
	return slices.Concat(o.commonAttributes, eventAttributes, classifyError(err).attributes())
}

// startSpan starts a span that is backdated by elapsed, because a hook is called after the operation has finished.
func (o *observer) startSpan(ctx context.Context, name string, kind trace.SpanKind, elapsed time.Duration, labels []attribute.KeyValue,
	details ...attribute.KeyValue,
) (context.Context, trace.Span) {
	return o.tracer.Start(ctx, toValidUTF8(name), trace.WithSpanKind(kind), trace.WithTimestamp(time.Now().Add(-elapsed)),
		trace.WithAttributes(labels...), trace.WithAttributes(details...))
}

func (o *observer) onInsert(e chsink.InsertEvent) {
	labels := o.buildLabels(e.Err, semconv.DBOperationName("INSERT"), tableAttribute(e.Table))
	ctx, span := o.startSpan(e.Context, "INSERT "+e.Table, trace.SpanKindClient, e.Elapsed, labels,
		runIDKey.String(e.RunID), queryIDKey.String(e.QueryID), rowsKey.Int64(e.Rows), bytesKey.Int64(e.Bytes))
	endSpan(span, e.Err)
	labelOption := metric.WithAttributes(labels...)
	o.operationDuration.Record(ctx, e.Elapsed.Seconds(), labelOption)
	o.insertRows.Add(ctx, e.Rows, labelOption)
	o.insertSize.Add(ctx, e.Bytes, labelOption)
}

// onDDL exports only the statement's first keyword, because the rest can contain row values, or a password in the text of a view.
func (o *observer) onDDL(e chsink.DDLEvent) {
	verb, _, _ := strings.Cut(e.SQL, " ")
	labels := o.buildLabels(e.Err, semconv.DBOperationName(verb))
	ctx, span := o.startSpan(e.Context, verb, trace.SpanKindClient, e.Elapsed, labels, runIDKey.String(e.RunID), queryIDKey.String(e.QueryID))
	endSpan(span, e.Err)
	o.operationDuration.Record(ctx, e.Elapsed.Seconds(), metric.WithAttributes(labels...))
}

// onRetry creates a span instead of an event, because the caller's span may have ended. The error is handled, so the status stays unset.
func (o *observer) onRetry(e chsink.RetryEvent) {
	labels := o.buildLabels(e.Err)
	ctx, span := o.startSpan(e.Context, "chsink retry", trace.SpanKindInternal, 0, labels,
		runIDKey.String(e.RunID), attribute.Int("chsink.retry.attempt", e.Attempt), attribute.Float64("chsink.retry.pause", e.Pause.Seconds()))
	span.End()
	o.retries.Add(ctx, 1, metric.WithAttributes(labels...))
}

func (o *observer) onReject(e chsink.RejectEvent) {
	o.rejectedRows.Add(e.Context, e.Rows, metric.WithAttributes(o.buildLabels(nil, tableAttribute(e.Table))...))
}

func (o *observer) onCommit(e chsink.CommitEvent) {
	var stream []attribute.KeyValue
	if e.Stream != "" {
		stream = append(stream, streamKey.String(toValidUTF8(e.Stream)))
	}
	labels := o.buildLabels(e.Err, stream...)
	ctx, span := o.startSpan(e.Context, "chsink commit", trace.SpanKindInternal, e.Elapsed, labels, runIDKey.String(e.Result.RunID))
	for _, t := range e.Result.Tables {
		span.AddEvent("chsink.table", trace.WithAttributes(tableResultAttributes(t)...))
	}
	endSpan(span, e.Err)
	labelOption := metric.WithAttributes(labels...)
	o.commits.Add(ctx, 1, labelOption)
	o.commitDuration.Record(ctx, e.Elapsed.Seconds(), labelOption)
	if e.Err != nil && !errors.Is(e.Err, chsink.ErrPublishedWithConflict) { // the next Commit has the same rows in its Result
		return
	}
	labelOption = metric.WithAttributes(o.buildLabels(nil, stream...)...)
	for _, t := range e.Result.Tables {
		o.commitRows.Add(ctx, t.Rows, labelOption, metric.WithAttributes(tableAttribute(t.Name)))
	}
	if lifetime := report.GetStreamLifetime(e.Context); lifetime != nil {
		o.lastCommitTime.recordCommit(lifetime, labelOption)
	}
}

// tableResultAttributes converts t to attributes. It exports only the codes of warnings, because a message can contain a row value.
func tableResultAttributes(t chsink.TableResult) []attribute.KeyValue {
	var warnings []string
	for _, w := range t.Warnings {
		warnings = append(warnings, w.Code)
	}
	return []attribute.KeyValue{
		tableAttribute(t.Name),
		rowsKey.Int64(t.Rows),
		bytesKey.Int64(t.Bytes),
		attribute.Int64("chsink.inserted", t.Inserted),
		attribute.Int64("chsink.updated", t.Updated),
		attribute.Int64("chsink.deleted", t.Deleted),
		attribute.Int64("chsink.rejected", t.Rejected),
		attribute.Int64("chsink.discarded", t.Discarded),
		attribute.Bool("chsink.published", t.Published),
		attribute.StringSlice("chsink.warnings", warnings),
	}
}

func tableAttribute(name string) attribute.KeyValue {
	return semconv.DBCollectionName(toValidUTF8(name))
}

// toValidUTF8 replaces invalid UTF-8 in name, which would otherwise fail the export of the whole batch of spans or metrics.
func toValidUTF8(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }
