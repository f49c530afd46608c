// The routes in the plane, with the cursor.
