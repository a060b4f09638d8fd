package host

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"time"
)

const (
	maxLineBytes      = 16 << 10
	maxLinesPerMinute = 600
	lastLines         = 5
)

// journal copies a module's standard error to the server's log, a line at a time.
type journal struct {
	log    *slog.Logger
	redact func(string) string

	line   []byte
	recent []string
	minute time.Time
	count  int // of the lines since then
}

func (j *journal) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		j.line = append(j.line, piece[:min(len(piece), maxLineBytes-len(j.line))]...)
		if piece[len(piece)-1] == '\n' {
			j.flush()
		}
	}
	return len(p), nil
}

func (j *journal) flush() {
	line := fmt.Sprintf("%.*s", maxErrorBytes, j.redact(string(bytes.TrimSpace(j.line))))
	if j.line = j.line[:0]; line == "" {
		return
	}
	j.recent = append(j.recent[max(len(j.recent)+1-lastLines, 0):], line)
	if time.Since(j.minute) > time.Minute {
		j.minute, j.count = time.Now(), 0
	}
	if j.count++; j.count <= maxLinesPerMinute {
		j.log.Info("a driver module wrote", "line", line)
	}
}

// lastWords returns the end of what was written, to follow the news that the writer has ended.
func (j *journal) lastWords() string {
	if j.flush(); len(j.recent) == 0 {
		return ""
	}
	return ": " + strings.Join(j.recent, "; ")
}
