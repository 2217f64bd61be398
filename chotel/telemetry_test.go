package chotel_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/chsink/chsink"
	"github.com/chsink/chsink/chotel"
)

// telemetry is an OpenTelemetry SDK that keeps all spans and metrics in memory.
type telemetry struct {
	t              *testing.T
	exporter       *tracetest.InMemoryExporter
	reader         *sdkmetric.ManualReader
	tracerProvider *sdktrace.TracerProvider
	meterProvider  *sdkmetric.MeterProvider
}

func newTelemetry(t *testing.T) *telemetry {
	exporter, reader := tracetest.NewInMemoryExporter(), sdkmetric.NewManualReader()
	return &telemetry{t, exporter, reader, sdktrace.NewTracerProvider(sdktrace.WithSyncer(exporter)), sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))}
}

func (sdk *telemetry) newSinkOption(opts ...chotel.Option) chsink.Option {
	return chotel.Instrument(append(opts, chotel.WithTracerProvider(sdk.tracerProvider), chotel.WithMeterProvider(sdk.meterProvider))...)
}

// runInSpan calls step in a new span and returns the span's context. When step returns, the span ends and step's context is cancelled.
func (sdk *telemetry) runInSpan(step func(context.Context) error) trace.SpanContext {
	sdk.t.Helper()
	ctx, cancel := context.WithCancel(sdk.t.Context())
	defer cancel()
	ctx, span := sdk.tracerProvider.Tracer("test").Start(ctx, "caller")
	defer span.End()
	require.NoError(sdk.t, step(ctx))
	return span.SpanContext()
}

func (sdk *telemetry) findSpans(name string) (found tracetest.SpanStubs) {
	for _, span := range sdk.exporter.GetSpans() {
		if span.Name == name {
			found = append(found, span)
		}
	}
	return found
}

func (sdk *telemetry) requireSpan(name string) tracetest.SpanStub {
	sdk.t.Helper()
	found := sdk.findSpans(name)
	require.Len(sdk.t, found, 1, name)
	return found[0]
}

func (sdk *telemetry) collectMetrics() (all metricdata.ResourceMetrics) {
	require.NoError(sdk.t, sdk.reader.Collect(sdk.t.Context(), &all))
	return all
}

// collectPoints maps each attribute set of the named metric to its value, or to its count for a histogram. The required attribute
// db.system.name is checked and omitted.
func (sdk *telemetry) collectPoints(name string) map[string]float64 {
	sdk.t.Helper()
	points := map[string]float64{}
	add := func(set attribute.Set, value float64) {
		system, _ := set.Value("db.system.name")
		require.Equal(sdk.t, "clickhouse", system.AsString())
		rest, _ := set.Filter(attribute.NewDenyKeysFilter("db.system.name"))
		points[formatAttributes(rest.ToSlice())] = value
	}
	for _, scope := range sdk.collectMetrics().ScopeMetrics {
		for _, metric := range scope.Metrics {
			if metric.Name != name {
				continue
			}
			switch data := metric.Data.(type) {
			case metricdata.Sum[int64]:
				for _, p := range data.DataPoints {
					add(p.Attributes, float64(p.Value))
				}
			case metricdata.Gauge[float64]:
				for _, p := range data.DataPoints {
					add(p.Attributes, p.Value)
				}
			case metricdata.Histogram[float64]:
				for _, p := range data.DataPoints {
					require.Positive(sdk.t, p.Sum)
					add(p.Attributes, float64(p.Count))
				}
			}
		}
	}
	return points
}

// formatExports returns all exported spans and metrics as text.
func (sdk *telemetry) formatExports() string {
	var all strings.Builder
	for _, span := range sdk.exporter.GetSpans() {
		fmt.Fprintln(&all, span.Name, span.Status.Description, formatAttributes(span.Attributes))
		for _, event := range span.Events {
			fmt.Fprintln(&all, event.Name, formatAttributes(event.Attributes))
		}
	}
	return all.String() + fmt.Sprintf("%+v", sdk.collectMetrics().ScopeMetrics)
}

func formatAttributes(attributes []attribute.KeyValue) string {
	var pairs []string
	for _, a := range attributes {
		pairs = append(pairs, string(a.Key)+"="+a.Value.String())
	}
	return strings.Join(pairs, " ")
}
