// Package cluster is a client of one Kubernetes namespace.
//
// It takes credentials and transport from client-go, and speaks JSON itself. The typed clientset
// would have sandlot link and initialise hundreds of packages, for five kinds of object.
package cluster

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// callTimeout bounds each request that isn't a stream.
const callTimeout = 30 * time.Second

// Options say which cluster. With none, it is found as kubectl finds it: by $KUBECONFIG,
// ~/.kube/config, or the service account of the Pod that this runs in.
type Options struct {
	Kubeconfig, Context, Namespace string
}

// Client is safe for concurrent use.
type Client struct {
	Server    *url.URL
	Namespace string
	http      *http.Client
}

// New reads the credentials, and contacts nobody.
func New(opts Options) (*Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = opts.Kubeconfig, nil
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: opts.Context})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster is configured; set kubernetes.kubeconfig or $KUBECONFIG, or run in a Pod that has a service account's token")
	}
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.UserAgent = "sandlot"
	c := &Client{Namespace: opts.Namespace}
	if c.Namespace == "" {
		if c.Namespace, _, err = loader.Namespace(); err != nil {
			return nil, err
		}
	}
	if c.Server, _, err = rest.DefaultServerUrlFor(config); err != nil {
		return nil, err
	}
	c.http, err = rest.HTTPClientFor(config)
	return c, err
}

// url returns the address of a kind's collection in the namespace, or of what lies beneath it.
func (c *Client) url(kind Kind, query url.Values, beneath ...string) string {
	group := "api/v1"
	if kind.Group != "" {
		group = "apis/" + kind.Group + "/v1"
	}
	u := c.Server.JoinPath(group, "namespaces", c.Namespace, kind.Resource).JoinPath(beneath...)
	u.RawQuery = query.Encode()
	return u.String()
}

// call sends body, unless it is nil, and decodes the answer into reply, unless that is.
func (c *Client) call(ctx context.Context, method, address, contentType string, body, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := c.open(ctx, method, address, contentType, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	if err := json.NewDecoder(answer).Decode(cmp.Or(reply, any(&struct{}{}))); err != nil {
		return &Error{Message: "reading the cluster's answer: " + err.Error()}
	}
	return nil
}

func (c *Client) open(ctx context.Context, method, address, contentType string, body any) (io.ReadCloser, error) {
	var text bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&text).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, address, &text)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("Content-Type", cmp.Or(contentType, "application/json"))
	response, err := c.http.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return nil, &Error{Message: fmt.Sprintf("the cluster at %s doesn't answer: %v", c.Server.Host, withURL.Err)}
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		defer response.Body.Close()
		return nil, refusal(response)
	}
	return response.Body, nil
}
