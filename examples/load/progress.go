package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/chsink/chsink"
)

const clearLineSequence = "\r\x1b[K"

// showProgress updates a progress line on w until stop is called, if w is a terminal.
func showProgress(w io.Writer, sink *chsink.Sink) (stop func()) {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return func() {}
	}
	start, done := time.Now(), make(chan struct{})
	var printer sync.WaitGroup
	printer.Go(func() {
		for tick := time.Tick(200 * time.Millisecond); ; {
			select {
			case <-tick:
				_, _ = io.WriteString(w, clearLineSequence+formatThroughput(sink.Progress(), time.Since(start)))
			case <-done:
				_, _ = io.WriteString(w, clearLineSequence)
				return
			}
		}
	})
	return func() {
		close(done)
		printer.Wait()
	}
}

func formatThroughput(result chsink.Result, elapsed time.Duration) string {
	rows, bytes := sumRowsAndBytes(result)
	megabytes, seconds := float64(bytes)/1e6, elapsed.Seconds()
	return fmt.Sprintf("%d rows (%.1f MB) in %.2f s: %.0f rows/s, %.1f MB/s",
		rows, megabytes, seconds, float64(rows)/seconds, megabytes/seconds)
}

func sumRowsAndBytes(result chsink.Result) (rows, bytes int64) {
	for _, table := range result.Tables {
		rows += table.Rows
		bytes += table.Bytes
	}
	return rows, bytes
}
