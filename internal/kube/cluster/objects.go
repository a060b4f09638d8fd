package cluster

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Kind is a kind of object, in version v1 of its group.
type Kind struct{ Group, Resource string }

// The kinds that Sandlot uses.
var (
	Pods       = Kind{Resource: "pods"}
	Claims     = Kind{Resource: "persistentvolumeclaims"}
	Namespaces = Kind{Resource: "namespaces"}
	Events     = Kind{Resource: "events"}
	Policies   = Kind{Group: "networking.k8s.io", Resource: "networkpolicies"}
)

// Object is a manifest, or a part of one.
type Object = map[string]any

// Meta is what every object has. Types that are read from the cluster embed it, as "metadata".
type Meta struct {
	Name        string            `json:"name"`
	UID         string            `json:"uid"`
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	Created     time.Time         `json:"creationTimestamp"`
	Deleted     time.Time         `json:"deletionTimestamp"`
}

// Deleting reports whether somebody has asked for the object's removal.
func (m Meta) Deleting() bool { return !m.Deleted.IsZero() }

func (m Meta) name() string { return m.Name }

// Create makes an object, and decodes it into made unless that is nil.
func (c *Client) Create(ctx context.Context, kind Kind, manifest Object, made any) error {
	// An abandoned request could still take effect, after the caller has looked and found nothing.
	return c.call(context.WithoutCancel(ctx), http.MethodPost, c.url(kind, nil), "", manifest, made)
}

// Rehearse reports what Create would, and makes nothing.
func (c *Client) Rehearse(ctx context.Context, kind Kind, manifest Object) error {
	return c.call(ctx, http.MethodPost, c.url(kind, url.Values{"dryRun": {"All"}, "fieldValidation": {"Strict"}}), "", manifest, nil)
}

// Apply makes an object, or brings it in line with a manifest that has its apiVersion and kind.
func (c *Client) Apply(ctx context.Context, kind Kind, name string, manifest Object, result any) error {
	address := c.url(kind, url.Values{"fieldManager": {"sandlot"}, "force": {"true"}}, name)
	return c.call(ctx, http.MethodPatch, address, "application/apply-patch+yaml", manifest, result)
}

// Get reads an object as it is now.
func (c *Client) Get(ctx context.Context, kind Kind, name string, into any) error {
	return c.call(ctx, http.MethodGet, c.url(kind, nil, name), "", nil, into)
}

// Amend merges a strategic patch into the metadata of that very object. One that has gone needs none.
func (c *Client) Amend(ctx context.Context, kind Kind, m Meta, metadata Object) error {
	metadata["uid"] = m.UID // which can't change, so a successor of the same name refuses it
	err := c.call(ctx, http.MethodPatch, c.url(kind, nil, m.Name), "application/strategic-merge-patch+json", Object{"metadata": metadata}, nil)
	if IsNotFound(err) || err != nil && strings.Contains(err.Error(), "metadata.uid") {
		return nil
	}
	return err
}

// Delete asks for the removal of that very object, and never of a successor of the same name. One
// that has gone needs none. It allows no time for a graceful end.
func (c *Client) Delete(ctx context.Context, kind Kind, m Meta) error {
	options := Object{"preconditions": Object{"uid": m.UID}, "gracePeriodSeconds": 0}
	err := c.call(ctx, http.MethodDelete, c.url(kind, nil, m.Name), "", options, nil)
	if IsNotFound(err) || IsConflict(err) {
		return nil
	}
	return err
}

// Allowed reports whether the client may use a verb on a kind, or on a subresource of it.
func (c *Client) Allowed(ctx context.Context, verb string, kind Kind, subresource string) (bool, error) {
	var review struct{ Status struct{ Allowed bool } }
	err := c.call(ctx, http.MethodPost, c.Server.JoinPath("apis/authorization.k8s.io/v1/selfsubjectaccessreviews").String(), "", Object{
		"spec": Object{"resourceAttributes": Object{
			"namespace": c.Namespace, "verb": verb, "group": kind.Group, "resource": kind.Resource, "subresource": subresource,
		}},
	}, &review)
	return review.Status.Allowed, err
}

// NamespaceUID tells the namespace from every other, in any cluster and at any time.
func (c *Client) NamespaceUID(ctx context.Context) (string, error) {
	var namespace struct{ Metadata Meta }
	err := c.call(ctx, http.MethodGet, c.Server.JoinPath("api/v1", Namespaces.Resource, c.Namespace).String(), "", nil, &namespace)
	return namespace.Metadata.UID, err
}

// Version returns the API server's, such as v1.34.1.
func (c *Client) Version(ctx context.Context) (string, error) {
	var info struct{ GitVersion string }
	err := c.call(ctx, http.MethodGet, c.Server.JoinPath("version").String(), "", nil, &info)
	return info.GitVersion, err
}
