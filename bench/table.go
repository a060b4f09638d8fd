package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// row is one line of the report. It has one of work, ownWork and paired.
type row struct {
	name    string
	unit    unit
	samples int
	target  float64 // how many times better than Docker Sandlot should be; 0 for no target
	floor   *floor
	ceiling float64 // how many times its floor Sandlot may take; 0 for no such target
	limit   float64 // what Sandlot's figure should stay under; 0 for no such target

	work    work[engine]
	ownWork work[*sandlot] // for what Docker has no counterpart to
	paired  pairing
}

// scale is how much work a sample does.
type scale struct {
	crowd           int           // sandboxes at once
	multitude       int           // idle sandboxes on one server
	watch           time.Duration // over which an idle server's use of the processor is taken
	tasks           int           // and ten times as many
	idle            time.Duration // before memory is read
	transfer, flood size
}

var (
	fullScale  = scale{crowd: 20, multitude: 1000, watch: time.Minute, tasks: 200, idle: 5 * time.Second, transfer: 128 * mib, flood: 1024 * mib}
	quickScale = scale{crowd: 3, multitude: 5, watch: 100 * time.Millisecond, tasks: 10, transfer: 4 * mib, flood: 16 * mib}
)

// table lists everything that is measured.
func table(s scale) []row {
	return slices.Concat([]row{
		{name: "Create, to the first command's result", unit: milliseconds, samples: 40, target: 12,
			work: coldStart(1), floor: bubblewrap(1)},
		{name: "The same from a warm pool", unit: milliseconds, samples: 40, target: 50, work: warmStart},
		{name: fmt.Sprintf("%d creates at once, to the last result", s.crowd), unit: milliseconds, samples: 5, target: 12,
			work: coldStart(s.crowd), floor: bubblewrap(s.crowd)},
		{name: "One command in a running sandbox", unit: milliseconds, samples: 200, target: 14,
			work: warmCommands(1), floor: forkExec},
		{name: fmt.Sprintf("One command, as the mean of %d in a row", s.crowd), unit: milliseconds, samples: 20, target: 14,
			work: warmCommands(s.crowd)},
		{name: "Pause", unit: milliseconds, samples: 60, target: 5, work: pausing},
		{name: "Resume", unit: milliseconds, samples: 60, target: 5, work: resuming},
		{name: "Delete", unit: milliseconds, samples: 20, target: 15, work: deleting(box.delete)},
		{name: "Delete, erasing the files at once", unit: milliseconds, samples: 20, work: deleting(box.purge)},
		{name: fmt.Sprintf("Memory (PSS) of one idle sandbox among %d, after use", s.crowd), unit: mebibytes, samples: 2, target: 1,
			work: idleMemory(s.crowd, s.idle)},

		{name: "Output, as raw bytes", unit: mebibytesPerSecond, samples: 7, target: 1,
			work: throughput(s.transfer, rawOutput), floor: writeAndSync(s.transfer)},
		{name: "Output, as events", unit: mebibytesPerSecond, samples: 7, target: 1,
			work: throughput(s.transfer, eventOutput), floor: writeAndSync(s.transfer)},
		{name: "Upload", unit: mebibytesPerSecond, samples: 7, target: 1, work: throughput(s.transfer, upload)},
		{name: "Download", unit: mebibytesPerSecond, samples: 7, target: 1, work: throughput(s.transfer, download)},

		tasksRow(s.tasks),

		// Memory is flat if a sixteenth of the bytes takes about as much.
		peakRow("output", s.flood/16, eventOutput),
		peakRow("output", s.flood, eventOutput),
		peakRow("upload", s.flood/16, upload),
		peakRow("upload", s.flood, upload),
	}, egressRows(s), checkpointRows(s), worktreeRows(s), multitudeRows(s))
}

func peakRow(what string, n size, t transfer) row {
	name := fmt.Sprintf("The server's peak memory through %v of %s", n, what)
	return row{name: name, unit: mebibytes, samples: 1, ownWork: peakMemory(n, t)}
}

// tenfold pairs work on ten times n things with the same work on n, as its floor. The two take
// turns, since the machine's speed drifts from one row to the next.
func tenfold(n int, things string, prepare func(context.Context, *sandlot, int) (sampler, error)) pairing {
	return func(ctx context.Context, s *sandlot, ours, floor *contestant) (err error) {
		floor.name = fmt.Sprintf("%d %s", n, things)
		if floor.sample, err = prepare(ctx, s, n); err == nil {
			ours.sample, err = prepare(ctx, s, 10*n)
		}
		return err
	}
}
