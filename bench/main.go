// Bench runs the same work through Sandlot's REST API and Docker's Engine API, and prints a
// Markdown table that compares them. docs/performance.md describes the method.
//
//	scripts/lab/lab run --docker go run ./bench
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
)

type options struct {
	binary, dockerHost, image string
	only                      *regexp.Regexp
	quick, json               bool
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	o := options{only: regexp.MustCompile("")}
	flag.StringVar(&o.binary, "sandlot", "", "measure this `binary` instead of building one")
	flag.StringVar(&o.dockerHost, "docker", os.Getenv("DOCKER_HOST"), "Docker's unix:// `socket` (default $DOCKER_HOST)")
	flag.StringVar(&o.image, "image", os.Getenv("LAB_IMAGE"), "an `image` that Docker already has (default $LAB_IMAGE)")
	flag.BoolVar(&o.quick, "quick", false, "do very little of each kind of work, only to see that it succeeds")
	flag.BoolVar(&o.json, "json", false, "print JSON, with every sample")
	flag.Func("run", "measure only the rows that match this `regexp`, in any case", func(pattern string) (err error) {
		o.only, err = regexp.Compile("(?i)" + pattern)
		return err
	})
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	err := run(ctx, o)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, o options) (err error) {
	rows := selectRows(o)
	if len(rows) == 0 {
		return errors.New("-run matches no row")
	}
	rep := report{Machine: describeMachine(), Quick: o.quick}

	var rival *docker
	if o.dockerHost == "" {
		log.Print("measuring Sandlot alone: neither -docker nor DOCKER_HOST is set")
	} else if rival, err = connectDocker(ctx, o.dockerHost, o.image); err != nil {
		return fmt.Errorf("connecting to Docker: %w", err)
	}
	srv, err := startServer(ctx, o.binary, egressSettings)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, srv.stop()) }()
	ours := &sandlot{server: srv}

	rep.Versions = []string{srv.version}
	if rival != nil {
		rep.Versions = append(rep.Versions, rival.version)
	}
	if version, err := output(ctx, "bwrap", "--version"); err == nil {
		rep.Versions = append(rep.Versions, strings.TrimSpace(version))
	}
	for _, r := range rows {
		log.Print(r.name)
		res, err := r.measure(ctx, ours, rival)
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		rep.Results = append(rep.Results, res)
	}

	if o.json {
		return json.NewEncoder(os.Stdout).Encode(rep)
	}
	_, err = fmt.Print(rep.markdown())
	return err
}

func selectRows(o options) (rows []row) {
	scale := fullScale
	if o.quick {
		scale = quickScale
	}
	for _, r := range table(scale) {
		if o.quick {
			r.samples = 1
		}
		if o.only.MatchString(r.name) {
			rows = append(rows, r)
		}
	}
	return rows
}
