package rest

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/sandlot/sandlot/api"
	"github.com/sandlot/sandlot/internal/event"
)

type eventsInput struct {
	Polling
	Cursor      string   `query:"cursor" doc:"A next_cursor, an event's id, or now for the end of the log. Without it, the oldest event that is kept comes first."`
	Limit       int      `query:"limit" doc:"How many events, up to 1,000; 100 by default."`
	Types       []string `query:"type,explode" doc:"Only these types. Repeat it, or use commas."`
	Sandbox     string   `query:"sandbox" doc:"Only this sandbox's events. A deleted one needs its whole id."`
	LastEventID string   `header:"Last-Event-ID" doc:"Replaces cursor."`
}

func (in *eventsInput) query() event.Query {
	q := event.Query{Cursor: cmp.Or(in.LastEventID, in.Cursor), Limit: in.Limit, Sandbox: in.Sandbox}
	for t := range strings.FieldsFuncSeq(strings.Join(in.Types, ","), func(r rune) bool { return r == ',' }) {
		q.Types = append(q.Types, api.EventType(t))
	}
	return q
}

func (r *routes) addEvents() {
	const describe = "Events, oldest first. next_cursor is never empty: it is where to go on from. With Accept: text/event-stream, each event as it happens."
	handleRaw(r, route{
		pattern: "GET /v1/events", id: "listEvents", summary: "Read or follow the event log",
		responses: responses{http.StatusOK: withEvents(jsonOf[api.Page[api.Event]](r, describe), schemaOf[api.Event](r), schemaOf[api.Error](r))},
	}, func(w http.ResponseWriter, req *http.Request, in *eventsInput) error {
		if wantsEvents(req) {
			return r.followEvents(w, req, in.query())
		}
		page, err := r.Events.List(req.Context(), in.query(), in.wait())
		if err != nil {
			return err
		}
		return sendJSON(w, req, http.StatusOK, page)
	})
}

func (r *routes) followEvents(w http.ResponseWriter, req *http.Request, q event.Query) error {
	ctx := req.Context()
	log, err := r.Events.Open(ctx, q)
	if err != nil {
		return err
	}
	return streamEvents(w, req, func(e *events) error {
		for told := ""; ; {
			page, err := log.Read(ctx)
			if err != nil {
				return err
			}
			if err := e.sendPage(page, told); err != nil {
				return err
			}
			if told = page.NextCursor; !log.Wait(ctx) {
				return ctx.Err()
			}
		}
	})
}

// sendPage sends a page of the log to a client whose last event id is told. If the cursor is beyond
// its last event, a bare id moves the place that it resumes from, and isn't shown as an event.
func (e *events) sendPage(page api.Page[api.Event], told string) error {
	for _, item := range page.Items {
		if err := e.send(string(item.Type), item.ID, item); err != nil {
			return err
		}
		told = item.ID
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if told != page.NextCursor {
		if _, err := e.w.Write([]byte("id: " + page.NextCursor + "\n\n")); err != nil {
			return err
		}
	}
	return e.control.Flush()
}
