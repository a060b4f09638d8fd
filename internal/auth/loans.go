package auth

import (
	"context"

	"github.com/sandlot/sandlot/internal/store"
)

// A Loan is a right that another user can take back, such as a participant's to a shared sandbox.
// It returns the refusal once they have.
type Loan func(context.Context, store.Reader) error

// Borrow makes the context's call last only as long as the loan. It checks the loan afterwards, so
// that no ReviewLoans can fall between the two.
func Borrow(ctx context.Context, r store.Reader, loan Loan) error {
	amend(ctx, func(c *Call) { c.loans = append(c.loans, loan) })
	return loan(ctx, r)
}

// ReviewLoans ends the other open calls whose loans have been taken back, or can't be checked. It
// follows each commit that may share less than before.
func ReviewLoans(ctx context.Context) {
	reviewer, ok := ctx.Value(callKey{}).(*Call)
	if !ok {
		return
	}
	reviewer.service.db.Announce(ctx, newsRights, "")
	for key := range reviewer.service.open.Range {
		if c := key.(*Call); c != reviewer && c.actor.Workspace == reviewer.actor.Workspace {
			c.review(context.WithoutCancel(ctx))
		}
	}
}

func (c *Call) review(ctx context.Context) {
	c.mu.Lock()
	loans := c.loans
	c.mu.Unlock()
	for _, loan := range loans {
		if err := loan(ctx, c.service.db.Reader); err != nil {
			c.cancel(dismissal{err})
			return
		}
	}
}
