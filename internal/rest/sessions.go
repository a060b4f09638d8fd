package rest

import (
	"context"
	"net/http"

	"github.com/sandlot/sandlot/api"
)

// signInPaths holds the routes for browsers that have no credentials yet.
const signInPaths = "/auth/"

func (r *routes) addSessions() {
	handle(r, route{pattern: "GET /auth/methods", id: "getSignInMethods", summary: "Say how people can sign in"},
		func(context.Context, *struct{}) (*reply[api.SignInMethods], error) {
			return ok(r.SignIns.Methods(), nil)
		})

	handle(r, route{pattern: "POST /auth/oidc", id: "beginOIDC", summary: "Begin to sign in through the identity provider"},
		func(ctx context.Context, _ *struct{}) (*reply[api.OIDCAttempt], error) {
			return ok(r.SignIns.BeginOIDC(ctx))
		})

	handleRaw(r, route{
		pattern: "POST /auth/sessions", id: "signIn", summary: "Sign a browser in, by a token, a link or the identity provider's answer", status: http.StatusCreated,
		responses: responses{http.StatusCreated: jsonOf[api.Session](r, "The session, with its key. The reply also sets its cookie.")},
	}, func(w http.ResponseWriter, req *http.Request, in *struct{ Body api.SignInRequest }) error {
		session, secret, err := r.SignIns.SignIn(req.Context(), in.Body)
		if err != nil {
			return err
		}
		http.SetCookie(w, sessionCookie(req, secret, int(session.ExpiresAt.Sub(session.CreatedAt).Seconds())+1))
		return sendJSON(w, req, http.StatusCreated, session)
	})

	handle(r, route{pattern: "GET /v1/session", id: "getSession", summary: "Show the browser's session"},
		func(ctx context.Context, _ *struct{}) (*reply[api.Session], error) { return ok(r.Auth.Session(ctx)) })

	handleRaw(r, route{pattern: "DELETE /v1/session", id: "signOut", summary: "End the browser's session", status: http.StatusNoContent},
		func(w http.ResponseWriter, req *http.Request, _ *struct{}) error {
			err := r.Auth.SignOut(req.Context())
			if err == nil {
				http.SetCookie(w, sessionCookie(req, "", -1))
				w.WriteHeader(http.StatusNoContent)
			}
			return err
		})

	handle(r, route{
		pattern: "POST /v1/sign-in-links", id: "createSignInLink", summary: "Make a link that signs one browser in with the caller's token",
		status: http.StatusCreated, repeat: rerun,
	}, func(ctx context.Context, _ *struct{}) (*reply[api.SignInLink], error) {
		link, err := r.SignIns.CreateLink(ctx)
		return answer(http.StatusCreated, link, err)
	})
}
