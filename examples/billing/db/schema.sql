-- The new tables. docs/old-schema.md says where each column comes from.

CREATE TABLE customers (
    id            INTEGER PRIMARY KEY,
    legacy_number INTEGER NOT NULL CHECK (legacy_number > 0),
    segment       TEXT    NOT NULL CHECK (segment IN ('retail', 'trade', 'government')),
    state         TEXT    NOT NULL CHECK (length(state) = 2),
    tax_exempt    BOOLEAN NOT NULL CHECK (tax_exempt IN (0, 1))
);

CREATE TABLE terms (
    customer_id INTEGER PRIMARY KEY REFERENCES customers,
    kind        TEXT    NOT NULL CHECK (kind IN ('net', 'month_end', 'on_receipt')),
    days        INTEGER NOT NULL CHECK (days BETWEEN 0 AND 999)
);

CREATE TABLE orders (
    id          INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers,
    voucher     TEXT    NOT NULL
);

CREATE TABLE order_lines (
    order_id         INTEGER NOT NULL REFERENCES orders,
    position         INTEGER NOT NULL,
    sku              TEXT    NOT NULL,
    quantity         INTEGER NOT NULL CHECK (quantity > 0),
    unit_price_cents INTEGER NOT NULL CHECK (unit_price_cents >= 0),
    PRIMARY KEY (order_id, position)
);

CREATE TABLE invoices (
    id          INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers,
    issued_on   TEXT    NOT NULL,  -- YYYY-MM-DD
    total_cents INTEGER NOT NULL CHECK (total_cents >= 0),
    disputed    BOOLEAN NOT NULL CHECK (disputed IN (0, 1))
);

CREATE TABLE payments (
    invoice_id   INTEGER NOT NULL REFERENCES invoices,
    amount_cents INTEGER NOT NULL CHECK (amount_cents >= 0)
);
