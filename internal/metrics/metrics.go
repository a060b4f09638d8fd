// Package metrics is the service that shows the server's figures to Prometheus. Every label takes
// its values from a fixed set, so no caller can make the output grow.
package metrics

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/auth"
	"github.com/sandlot/sandlot/internal/store"
)

// Options is what the service is made of.
type Options struct {
	DB    *store.DB
	Slots int
	Open  bool // anybody may read the metrics, with no token
}

// Service counts what this server does, and reads the rest from the store at each scrape.
type Service struct {
	open    bool
	handler http.Handler
	with    promauto.Factory

	requests, commands, tasks *prometheus.CounterVec
	latencies, starts         *prometheus.HistogramVec
}

// New returns the service. It must come before the database's first command.
func New(opts Options) *Service {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), newCensus(opts.DB))
	with := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, labels ...string) *prometheus.HistogramVec {
		buckets := []float64{.001, .0025, .005, .01, .025, .05, .1, .25, 1, 5, 30}
		return with.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	with.NewGauge(prometheus.GaugeOpts{Name: "sandlot_slots", Help: "Instances that may exist at once."}).Set(float64(opts.Slots))

	s := &Service{
		open:      opts.Open,
		with:      with,
		handler:   promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		requests:  counter("sandlot_requests_total", "Requests that were answered.", "operation", "code"),
		commands:  counter("sandlot_commands_finished_total", "Commands that have ended, tasks included.", "status"),
		tasks:     counter("sandlot_tasks_finished_total", "Tasks that have ended.", "status"),
		latencies: histogram("sandlot_request_duration_seconds", "Time until a reply has ended.", "operation"),
		starts:    histogram("sandlot_sandbox_start_duration_seconds", "Time until an instance was running, or had failed to start.", "outcome"),
	}
	// A series that appears only with its first event hides that event from rate().
	for _, status := range []api.Status{api.StatusSucceeded, api.StatusFailed, api.StatusTimedOut, api.StatusStopped, api.StatusLost} {
		s.commands.WithLabelValues(string(status))
		s.tasks.WithLabelValues(string(status))
	}
	s.starts.WithLabelValues(string(api.StateRunning))
	s.starts.WithLabelValues(string(api.StateFailed))
	opts.DB.OnSettled = s.observeCommand
	return s
}

// Handler authorises a scrape, and returns what answers it.
func (s *Service) Handler(ctx context.Context) (http.Handler, error) {
	if !s.open {
		actor, err := auth.From(ctx)
		if api.CodeOf(err) == api.CodeUnauthenticated {
			return nil, api.Errorf(api.CodeUnauthenticated, "the metrics need an operator's bearer token, unless open is set under [metrics]")
		}
		if err := cmp.Or(err, actor.RequireOperator("read the metrics")); err != nil {
			return nil, err
		}
	}
	return s.handler, nil
}

// WatchPool shows how many warm instances are ready.
func (s *Service) WatchPool(ready func() int) {
	s.with.NewGaugeFunc(prometheus.GaugeOpts{Name: "sandlot_warm_instances", Help: "Instances that wait in the warm pool."},
		func() float64 { return float64(ready()) })
}

// ObserveRequest counts a reply. operation is a route's id, or empty if no route took the request.
func (s *Service) ObserveRequest(operation string, status int, took time.Duration) {
	operation = cmp.Or(operation, "none")
	s.requests.WithLabelValues(operation, strconv.Itoa(status)).Inc()
	s.latencies.WithLabelValues(operation).Observe(took.Seconds())
}

// ObserveStart counts the start of an instance, which failed unless err is nil.
func (s *Service) ObserveStart(took time.Duration, err error) {
	outcome := api.StateRunning
	if err != nil {
		outcome = api.StateFailed
	}
	s.starts.WithLabelValues(string(outcome)).Observe(took.Seconds())
}

func (s *Service) observeCommand(c store.Command) {
	s.commands.WithLabelValues(string(c.Status)).Inc()
	if c.Task {
		s.tasks.WithLabelValues(string(c.Status)).Inc()
	}
}
