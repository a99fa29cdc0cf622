package differential;

import com.fasterxml.jackson.databind.JsonNode;

/** Writes the requests of one sequence, all for one table or view. */
interface Author {
    /** A step towards its existence. `last` is the answer to the previous one, or null. */
    Request create(Answer last);

    Request commit(JsonNode metadata);
}
