package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/chsink/chsink"
)

type checkStatus string

const (
	passed      checkStatus = "passed"
	unsupported checkStatus = "refused" // the sink reported that the server does not support the operation, and changed nothing
	failed      checkStatus = "FAILED"
)

type result struct {
	status checkStatus
	text   string
}

// report prints each result as soon as it is known.
type report struct {
	out       io.Writer
	passwords passwords
	counts    map[checkStatus]int
}

func (r *report) printHeader(d *database) {
	protocol := "native"
	if d.all[0].Conn.Server().OverHTTP {
		protocol = "HTTP"
	}
	fmt.Fprintf(r.out, "Server:    ClickHouse %s, over %s\nTopology:  %s\nDatabase:  %s\nRead on:   %s\n\n",
		d.version, protocol, formatTopology(d), d.databaseName, formatCount(len(d.all), "host"))
	r.printLine("Check", "Result", "")
}

func formatTopology(d *database) string {
	text := d.reportedEngine + " database"
	if d.isCloud() {
		text = "ClickHouse Cloud, " + text
	}
	if d.cluster != "" {
		text += fmt.Sprintf(", WithCluster(%q)", d.cluster)
	}
	switch hosts := len(d.members); {
	case hosts > 0:
		text += fmt.Sprintf(", %s on %s", formatCount(d.members[hosts-1].Shard, "shard"), formatCount(hosts, "host"))
	case !d.replicatesDDL() && d.cluster == "":
		text += ", one server"
	}
	return text
}

func formatCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func (r *report) addResult(check string, result result) {
	text := r.passwords.redact(result.text)
	r.counts[result.status]++
	if result.status == unsupported {
		text = extractReason(text)
	}
	r.printLine(check, result.status, strings.Join(strings.Fields(text), " "))
}

// extractReason returns an error message without its context prefix and its hint.
func extractReason(text string) string {
	for _, kind := range []error{chsink.ErrUnsupportedServer, chsink.ErrSchemaMismatch} {
		if _, after, found := strings.Cut(text, kind.Error()+": "); found {
			text = after
		}
	}
	text, _, _ = strings.Cut(text, "; ")
	return text
}

func (r *report) printLine(check string, v checkStatus, text string) {
	fmt.Fprintln(r.out, strings.TrimSpace(fmt.Sprintf("%-34s %-8s %s", check, v, text)))
}

func (r *report) printSummary() {
	fmt.Fprintf(r.out, "\n%d %s, %d %s, %d %s\n", r.counts[passed], passed, r.counts[unsupported], unsupported, r.counts[failed], failed)
}
