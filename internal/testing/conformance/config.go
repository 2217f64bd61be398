package main

import (
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/chsink/chsink/internal/transport"
)

const usage = `usage: go run ./internal/testing/conformance [flags] DSN

Checks the sink against a ClickHouse, in a separate database. The DSN's database is not used.
Without the argument the DSN is read from CHSINK_DSN, which keeps a password out of the shell's history.
The exit status is 1 if a check FAILED, and else 2 if the command could not start, finish or clean up.

`

// config holds the parsed command line.
type config struct {
	dsn                           *clickhouse.Options
	replicas                      []*clickhouse.Options
	databaseName, cluster, engine string
	checks                        []check
	passwords                     passwords
}

// dsnSeparator matches the comma between two DSNs, but not a comma in a password.
var dsnSeparator = regexp.MustCompile(`,\s*(\w+://)`)

func parseConfig(args []string, dsn string, help io.Writer) (c config, err error) {
	flags := flag.NewFlagSet("conformance", flag.ContinueOnError)
	flags.SetOutput(io.Discard) // its errors quote arguments, which may contain a password
	flags.StringVar(&c.cluster, "cluster", "", "write WithCluster of this `name`; the database is created and dropped on each host of the cluster")
	flags.StringVar(&c.engine, "engine", "", "the database's `engine`, such as \"Replicated('/clickhouse/databases/{uuid}', '{shard}', '{replica}')\";\n"+
		"the database is created with the same UUID on the DSN's host and on those of -replicas and -cluster")
	flags.StringVar(&c.databaseName, "database", "", "the database's `name`; an existing database must be empty, and is not dropped (default: a new random name)")
	replicas := flags.String("replicas", "", "`DSNs` of single replicas, separated by commas, on which results are compared too;\na replica without credentials uses those of the main DSN")
	only := flags.String("only", "", "run only the checks whose name matches this `regexp`")
	if err := flags.Parse(args); err != nil {
		fmt.Fprint(help, usage)
		flags.SetOutput(help)
		if flags.PrintDefaults(); errors.Is(err, flag.ErrHelp) {
			return c, err
		}
		return c, errors.New("unknown flag or missing flag value")
	}
	if flags.NArg() == 1 {
		dsn = flags.Arg(0)
	}
	if dsn == "" || flags.NArg() > 1 {
		return c, errors.New("expected one DSN, after the flags or in CHSINK_DSN; -h lists the flags")
	}
	if slices.ContainsFunc([]string{c.databaseName, c.cluster, *only}, func(value string) bool { return strings.Contains(value, "://") }) {
		return c, errors.New("-database, -cluster and -only must not contain a DSN")
	}
	if c.databaseName == "" {
		c.databaseName = "chsink_conformance_" + strings.ToLower(rand.Text()[:10])
	}
	c.dsn, err = c.parseDSN(dsn)
	if err != nil {
		return c, err
	}
	for replicaDSN := range strings.FieldsSeq(dsnSeparator.ReplaceAllString(*replicas, " $1")) {
		replica, err := c.parseDSN(replicaDSN)
		if err != nil {
			return c, fmt.Errorf("-replicas: %w", err)
		}
		if replica.Auth.Username == "" && replica.Auth.Password == "" {
			replica.Auth = c.dsn.Auth
		}
		c.replicas = append(c.replicas, replica)
	}
	c.checks, err = selectChecks(*only)
	return c, err
}

func (c *config) parseDSN(dsn string) (*clickhouse.Options, error) {
	options, err := transport.ParseDSN(dsn)
	if err != nil {
		return nil, err
	}
	options.Auth.Database = c.databaseName
	c.passwords.add(options.Auth.Password)
	if options.HTTPProxyURL != nil {
		password, _ := options.HTTPProxyURL.User.Password()
		c.passwords.add(password)
	}
	return options, nil
}

func selectChecks(pattern string) ([]check, error) {
	filter, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("-only: %w", err)
	}
	found := slices.DeleteFunc(slices.Clone(checks), func(c check) bool { return !filter.MatchString(c.name) })
	if len(found) == 0 {
		return nil, fmt.Errorf("-only: no check matches %q", pattern)
	}
	return found, nil
}

// passwords are redacted from errors, because a server or a proxy may quote a request.
type passwords []string

func (p *passwords) add(password string) {
	if password != "" {
		*p = append(*p, password, url.QueryEscape(password), url.PathEscape(password))
		slices.SortFunc(*p, func(a, b string) int { return len(b) - len(a) }) // longest first, because a password may contain another password
	}
}

func (p passwords) redact(text string) string {
	for _, password := range p {
		text = strings.ReplaceAll(text, password, "***")
	}
	return strings.ReplaceAll(text, "[redacted]", "***") // the sink's own marker
}
