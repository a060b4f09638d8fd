package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/client"
	"github.com/sandlot/sandlot/internal/testenv"
)

const openLoopback = `webhooks.allow_private = ["127.0.0.1/32"]`

// receiver is the far end of a webhook, on loopback.
type receiver struct {
	*httptest.Server
	t *testing.T

	mu       sync.Mutex
	failures int // how many of the next requests get a 500
	posts    []response
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{t: t}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.posts = append(r.posts, response{Header: req.Header, Body: body})
		if r.failures > 0 {
			r.failures--
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) fail(times int) *receiver {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = times
	return r
}

func (r *receiver) received() []response {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.posts)
}

// gotOnly checks that every request was this event, byte for byte, signed for the webhook.
func (r *receiver) gotOnly(w *api.Webhook, id string, event json.RawMessage) {
	r.t.Helper()
	for _, post := range r.received() {
		must(r.t, value(standardwebhooks.NewWebhook(w.Secret))(r.t).Verify(post.Body, post.Header))
		if string(post.Body) != string(event) || post.Header.Get("Webhook-Id") != id || post.Header.Get("Content-Type") != "application/json" {
			r.t.Errorf("got %v %s\nwant event %s, %s", post.Header, post.Body, id, event)
		}
	}
}

func (s *server) subscribe(url string, types ...api.EventType) *api.Webhook {
	s.t.Helper()
	return value(s.CreateWebhook(s.t.Context(), api.WebhookRequest{URL: url, Types: types}))(s.t)
}

// attempted returns a webhook's deliveries in a state, once there are n and the newest has had an attempt.
func (s *server) attempted(w *api.Webhook, state api.DeliveryState, n int) (deliveries []api.WebhookDelivery) {
	s.t.Helper()
	testenv.Eventually(s.t, "the deliveries are "+string(state), func() bool {
		deliveries = value(client.Collect(s.WebhookDeliveries(s.t.Context(), w.ID, state)))(s.t)
		return len(deliveries) == n && len(deliveries[0].Attempts) > 0
	})
	return deliveries
}

// rawEvent returns the first event of a type, as the API writes it.
func (s *server) rawEvent(kind api.EventType) json.RawMessage {
	return decode[api.Page[json.RawMessage]](s.t, s.request("GET", "/v1/events?type="+string(kind), ""), http.StatusOK).Items[0]
}

func TestAResultIsRetriedUnderOneEventID(t *testing.T) {
	t.Parallel()
	s, r := newServer(t, options{settings: openLoopback}), newReceiver(t).fail(2)
	w := s.subscribe(r.URL, api.EventTaskFinished)
	task := s.run(s.create(), api.CommandRequest{Command: "sleep 2; exit 3", Background: api.BackgroundNow})

	d := s.attempted(w, api.DeliveryDelivered, 1)[0]
	r.gotOnly(w, d.EventID, s.rawEvent(api.EventTaskFinished))
	var e api.Event
	must(t, json.Unmarshal(r.received()[0].Body, &e))
	if len(r.received()) != 3 || len(d.Attempts) != 3 || e.TaskID != task.TaskID || *e.ExitCode != 3 || !strings.HasPrefix(w.Secret, "whsec_") {
		t.Fatalf("%+v came %d times, with the history %+v", e, len(r.received()), d)
	}
	for i, pause := range []time.Duration{time.Second, 2 * time.Second} {
		if a := d.Attempts[i]; a.Status != 500 || a.Error == "" || d.Attempts[i+1].At.Sub(a.At) < pause {
			t.Errorf("attempt %d is wrong in %+v", i, d)
		}
	}
	if last := d.Attempts[2]; last.Status != 200 || last.Error != "" || !d.NextAttemptAt.IsZero() {
		t.Errorf("the end is wrong in %+v", d)
	}
	retry := func(event string) response {
		return s.request("POST", "/v1/webhooks/"+w.ID+"/deliveries/"+event+"/retry", "")
	}
	expectProblem(t, retry(d.EventID), api.CodeConflict, "already")
	expectProblem(t, retry("1"), api.CodeNotFound, "no delivery")
}

func TestARetrySurvivesAKill(t *testing.T) {
	t.Parallel()
	s, r := newServer(t, options{settings: openLoopback}), newReceiver(t).fail(1000)
	w := s.subscribe(r.URL, api.EventSandboxCreated)
	s.create()
	before := s.attempted(w, api.DeliveryPending, 1)[0]
	s.kill()
	r.fail(0)
	s.start()

	after := s.attempted(w, api.DeliveryDelivered, 1)[0]
	if after.EventID != before.EventID || after.Attempts[0] != before.Attempts[0] || after.Attempts[1].At.Before(before.Attempts[0].At.Add(time.Second)) {
		t.Errorf("%+v became %+v", before, after)
	}
	r.gotOnly(w, before.EventID, s.rawEvent(api.EventSandboxCreated))
}

func TestAWebhookSeesWhatItsOwnerMay(t *testing.T) {
	t.Parallel()
	s, url := newServer(t, options{settings: openLoopback}), newReceiver(t).URL
	member := s.member("member")
	admins, members := s.subscribe(url), member.subscribe(url)
	s.create()
	member.create()
	for as, w := range map[*server]*api.Webhook{s: admins, member: members} {
		events := as.logPage("").Items
		for i, d := range as.attempted(w, api.DeliveryDelivered, len(events)) {
			if e := events[len(events)-1-i]; d.EventID != e.ID || d.Type != e.Type {
				t.Errorf("%+v stands in the place of %+v", d, e)
			}
		}
	}
	if own, all := value(client.Collect(member.Webhooks(t.Context())))(t), value(client.Collect(s.Webhooks(t.Context())))(t); len(own) != 1 || len(all) != 2 {
		t.Errorf("the member has %+v, and the admin %+v", own, all)
	}

	subagent := member.withToken(api.TokenRequest{Subagent: true})
	expectProblem(t, subagent.request("POST", "/v1/webhooks", `{"url":"`+url+`"}`), api.CodeForbidden, "subagent")
	for _, path := range []string{"", "/" + members.ID, "/" + members.ID + "/deliveries"} {
		expectProblem(t, subagent.request("GET", "/v1/webhooks"+path, ""), api.CodeForbidden, "subagent")
	}
}

func TestWebhooksAreValidatedAndLimitedAndTheirSecretShownOnce(t *testing.T) {
	t.Parallel()
	s, url := newServer(t, options{settings: `webhooks.allow_private = ["127.0.0.0/8"]`}), newReceiver(t).URL
	create := func(req api.WebhookRequest, headers ...string) response {
		return s.request("POST", "/v1/webhooks", asJSON(t, req), headers...)
	}
	expectProblem(t, create(api.WebhookRequest{URL: "hook"}), api.CodeInvalid, "url")
	expectProblem(t, create(api.WebhookRequest{URL: url, Types: []api.EventType{"task.done"}}), api.CodeInvalid, "task.done")
	expectProblem(t, create(api.WebhookRequest{URL: s.URL}), api.CodePolicyDenied, "server's own")

	good := api.WebhookRequest{URL: url}
	w := decode[api.Webhook](t, create(good, api.HeaderIdempotencyKey, "k"), http.StatusCreated)
	expectProblem(t, create(good, api.HeaderIdempotencyKey, "k"), api.CodeExists, "only once")
	for _, path := range []string{"/v1/webhooks", "/v1/webhooks/" + w.ID} {
		if shown := string(s.request("GET", path, "").Body); !strings.Contains(shown, `"types":[]`) || strings.Contains(shown+s.logText(), "whsec_") {
			t.Errorf("%s shows %s", path, shown)
		}
	}

	for range api.MaxWebhooks - 1 {
		s.subscribe(url)
	}
	expectProblem(t, create(good), api.CodeExhausted, "limit")
	s.member("member").subscribe(url)
	must(t, s.DeleteWebhook(t.Context(), w.ID))
	expectProblem(t, s.request("GET", "/v1/webhooks/"+w.ID, ""), api.CodeNotFound, w.ID)
	s.subscribe(url)
}

func TestAClosedAddressIsRefusedAtCreationAndAtEachDial(t *testing.T) {
	withoutTwin(t)
	t.Parallel()
	s, r := newServer(t, options{settings: openLoopback}), newReceiver(t)
	byName := strings.Replace(r.URL, "127.0.0.1", "localhost", 1)
	w := s.subscribe(byName, api.EventSandboxCreated)
	s.create()
	s.attempted(w, api.DeliveryDelivered, 1)

	s.stop()
	s.rewriteSettings("")
	s.start()
	for _, url := range []string{r.URL, byName} {
		expectProblem(t, s.request("POST", "/v1/webhooks", `{"url":"`+url+`"}`), api.CodePolicyDenied, "allow_private")
	}
	s.create()
	if d := s.attempted(w, api.DeliveryPending, 1)[0]; !strings.Contains(d.Attempts[0].Error, "loopback addresses are closed") || len(r.received()) != 1 {
		t.Errorf("the receiver has had %d requests, and the delivery is %+v", len(r.received()), d)
	}
}

func TestTheCommandLineManagesWebhooks(t *testing.T) {
	r := newReceiver(t).fail(1000)
	d := newDesk(t)
	d.configure(openLoopback)
	id, secret, _ := strings.Cut(d.ok("webhook", "create", "--type", "sandbox.created", r.URL), " ")
	if listed := d.ok("webhook", "ls"); !strings.HasPrefix(secret, "whsec_") || !strings.Contains(listed, id+"  "+r.URL+"  sandbox.created") {
		t.Errorf("the secret is %q, and the list %s", secret, listed)
	}
	d.ok("run", "true")
	shows := func(state, text string) {
		testenv.Eventually(t, "the history has "+text, func() bool {
			return strings.Contains(d.ok("webhook", "deliveries", "--state", state, id), text)
		})
	}
	shows("pending", "the receiver answered 500")
	d.awaitNoServer() // a pending delivery doesn't keep it

	d.ok("webhook", "retry", id, "1")
	r.fail(0)
	shows("delivered", "sandbox.created")
	d.ok("webhook", "rm", id)
	d.refuses("no webhook", "webhook", "deliveries", id)
}
