// Package chotel reports what a sink does as OpenTelemetry spans and metrics:
//
//	sink, err := chsink.Open(ctx, dsn, chotel.Instrument())
//
// Inserts, DDL statements, retries and commits become spans under the span of the call that caused them. No SQL, error
// text, value or position is recorded. The package imports only OpenTelemetry's API; the program configures the SDK.
// docs/observing.md lists the spans and metrics.
package chotel

import (
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.43.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/chsink/chsink"
)

const instrumentationScope = "github.com/chsink/chsink/chotel"

// Instrument returns the option that enables telemetry for a sink, its forks and its streams. It can be combined with [chsink.WithHooks] in
// either order. An error from creating an instrument is passed to [otel.Handle], and never fails the sink.
func Instrument(opts ...Option) chsink.Option {
	c := config{tracerProvider: otel.GetTracerProvider(), meterProvider: otel.GetMeterProvider()}
	for _, opt := range opts {
		if opt != nil {
			opt(&c)
		}
	}
	o := &observer{
		tracer:           c.tracerProvider.Tracer(instrumentationScope, trace.WithSchemaURL(semconv.SchemaURL)),
		metrics:          newMetrics(c.meterProvider.Meter(instrumentationScope, metric.WithSchemaURL(semconv.SchemaURL))),
		commonAttributes: append(c.attributes, semconv.DBSystemNameClickHouse),
	}
	return chsink.WithExtraHooks(chsink.Hooks{Insert: o.onInsert, Retry: o.onRetry, DDL: o.onDDL, Commit: o.onCommit, Reject: o.onReject})
}

// Option configures [Instrument].
type Option func(*config)

type config struct {
	tracerProvider trace.TracerProvider
	meterProvider  metric.MeterProvider
	attributes     []attribute.KeyValue
}

// WithTracerProvider sets the provider of spans. Default, and for nil: the global provider, even if that provider is set later.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(c *config) {
		if provider != nil {
			c.tracerProvider = provider
		}
	}
}

// WithMeterProvider sets the provider of metrics. Default, and for nil: the global provider, even if that provider is set later.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return func(c *config) {
		if provider != nil {
			c.meterProvider = provider
		}
	}
}

// WithAttributes adds attributes to every span and metric, such as db.namespace to distinguish two sinks. Default: none.
func WithAttributes(attributes ...attribute.KeyValue) Option {
	return func(c *config) { c.attributes = append(c.attributes, attributes...) }
}
