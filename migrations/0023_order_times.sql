-- A rollback that an order caused is late counting from that order, however long no worker looked at it.
ALTER TABLE orders ADD COLUMN given_at timestamptz NOT NULL DEFAULT now();
ALTER TABLE rollouts ADD COLUMN ordered_at timestamptz;
