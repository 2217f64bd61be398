package report

// An error's text can quote a row value, an argument, a position or a credential, so logs and the history get only the
// result of SummarizeError, which is built from an allow-list. An error that is not on the list appears as [redacted].

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
)

const redacted = "[redacted]"

// maxSummaryParts bounds the summary of an error that joins many errors.
const maxSummaryParts = 16

// publicError is an error with a description that holds only constants, counts and the names of database objects.
type publicError interface{ PublicText() string }

type sentinelError struct{ text string }

func (e *sentinelError) Error() string      { return e.text }
func (e *sentinelError) PublicText() string { return e.text }

// NewSentinel is errors.New for a constant text, which summaries show.
func NewSentinel(text string) error { return &sentinelError{text} }

type annotatedError struct {
	error
	publicText string
}

func (e *annotatedError) Unwrap() error      { return e.error }
func (e *annotatedError) PublicText() string { return e.publicText }

// Annotate adds text to the summary of err, and leaves its message unchanged. args must be counts or the names of database objects.
func Annotate(err error, format string, args ...any) error {
	return &annotatedError{err, fmt.Sprintf(format, args...)}
}

// SummarizeError describes err without any value or credential.
func SummarizeError(err error) string { return strings.Join(appendSummary(nil, err), ": ") }

func appendSummary(parts []string, err error) []string {
	text := getPublicText(err)
	var causes []error
	switch e := err.(type) { //nolint:errorlint // it walks the tree itself
	case interface{ Unwrap() error }:
		causes = []error{e.Unwrap()}
	case interface{ Unwrap() []error }:
		causes = e.Unwrap()
	default:
		text = cmp.Or(text, redacted)
	}
	if text != "" && len(parts) < maxSummaryParts && !slices.Contains(parts, text) {
		parts = append(parts, text)
	}
	for _, cause := range causes {
		parts = appendSummary(parts, cause)
	}
	return parts
}

var standardSentinels = []error{context.Canceled, context.DeadlineExceeded, os.ErrDeadlineExceeded, io.EOF, io.ErrUnexpectedEOF, net.ErrClosed}

// getPublicText is the allow-list. It describes err without the errors that err wraps.
func getPublicText(err error) string {
	switch e := err.(type) { //nolint:errorlint // appendSummary visits the wrapped errors
	case publicError:
		return e.PublicText()
	case *clickhouse.Exception:
		if name := proto.Error(e.Code); name.IsAError() {
			return fmt.Sprintf("server code %d (%s)", e.Code, name.String())
		}
		return fmt.Sprintf("server code %d", e.Code)
	case *net.OpError:
		return "network " + e.Op
	case *net.DNSError:
		return "DNS lookup failed"
	case *tls.CertificateVerificationError:
		return "TLS certificate verification failed"
	case syscall.Errno:
		return e.Error()
	}
	if slices.Contains(standardSentinels, err) {
		return err.Error()
	}
	return ""
}
