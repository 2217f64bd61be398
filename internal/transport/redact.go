package transport

import (
	"encoding/base64"
	"errors"
	"regexp"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink/internal/report"
)

var (
	syntaxErrorPosition = regexp.MustCompile(`failed at position \d+`)
	secretHeader        = regexp.MustCompile(`(?i)auth|key|token|secret|password|cookie`)
)

// redactedError has the message of its cause without passwords.
type redactedError struct {
	cause   error
	message string
}

func (e *redactedError) Error() string { return e.message }

func (e *redactedError) PublicText() string { return report.SummarizeError(e.cause) }

// As and Is replace Unwrap, which would give the original message to code that prints every error of a chain.
func (e *redactedError) As(target any) bool   { return errors.As(e.cause, target) }
func (e *redactedError) Is(target error) bool { return errors.Is(e.cause, target) }

// redactError removes passwords from the error of a request. A server's exception is changed in place.
func (c *Config) redactError(r Request, err error) error {
	passwords := report.FindPasswords(r.SQL)
	if exception, ok := errors.AsType[*clickhouse.Exception](err); ok {
		if exception.Code == CodeSyntaxError && report.MayHavePassword(r.SQL) { // the message quotes a fragment, which can hold part of a password
			exception.Message = strings.TrimSpace("Syntax error "+syntaxErrorPosition.FindString(exception.Message)) +
				"; the server's message is withheld, because it quotes a statement that can contain a password"
		}
		exception.Message = report.RedactPasswords(exception.Message, passwords)
		return err
	}
	// A proxy's error page can echo the request's headers. The server never does.
	if message := report.RedactPasswords(err.Error(), append(passwords, c.listPasswords()...)); message != err.Error() {
		return &redactedError{err, message}
	}
	return err
}

// listPasswords returns the connection's secrets, both plain and encoded as in an Authorization header.
func (c *Config) listPasswords() (passwords []string) {
	add := func(user, password string) {
		if password != "" {
			passwords = append(passwords, password, base64.StdEncoding.EncodeToString([]byte(user+":"+password)))
		}
	}
	add(c.options.Auth.Username, c.options.Auth.Password)
	if proxy := c.options.HTTPProxyURL; proxy != nil {
		password, _ := proxy.User.Password()
		add(proxy.User.Username(), password)
	}
	for name, value := range c.options.HttpHeaders {
		if secretHeader.MatchString(name) {
			passwords = append(passwords, value)
		}
	}
	return passwords
}
